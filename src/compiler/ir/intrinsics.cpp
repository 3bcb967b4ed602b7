#include "compiler/ir/intrinsics.h"

#include <llvm/IR/Module.h>

#include <string>

#include "base/error.h"

namespace heddle::ir {
namespace {

enum class Effect { Pure, Read, Warp, Sync, Memory, Stop };

struct Description {
  llvm::StringLiteral name;
  Effect effect;
  llvm::StringLiteral signature;
};

constexpr Description kTable[] = {
#define HEDDLE_INTRINSIC(id, name, effect, signature) {name, Effect::effect, signature},
#include "compiler/ir/intrinsics.def"
#undef HEDDLE_INTRINSIC
};

constexpr llvm::StringLiteral kPrefix = "heddle.";

llvm::Type* type_of(char letter, llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::Value*> operands) {
  switch (letter) {
    case 'b': return builder.getInt1Ty();
    case 'i': return builder.getInt32Ty();
    case 'l': return builder.getInt64Ty();
    case 'f': return builder.getFloatTy();
    case 'd': return builder.getDoubleTy();
    case 'F': return operands.front()->getType();
    default: return builder.getVoidTy();
  }
}

void describe_effect(llvm::Function& function, Effect effect) {
  function.setDoesNotThrow();
  if (effect == Effect::Stop) {
    function.setDoesNotReturn();
    function.addFnAttr(llvm::Attribute::Cold);
    return;
  }
  function.setWillReturn();
  if (effect == Effect::Pure) {
    function.setDoesNotAccessMemory();
    function.setSpeculatable();
  }
  if (effect == Effect::Read) function.setOnlyReadsMemory();
  if (effect == Effect::Warp) function.setOnlyAccessesInaccessibleMemory();
  if (effect == Effect::Warp || effect == Effect::Sync) function.setConvergent();
}

}  // namespace

llvm::CallInst* call(llvm::IRBuilderBase& builder, Op op, llvm::ArrayRef<llvm::Value*> operands, llvm::Type* result) {
  const Description& description = kTable[static_cast<size_t>(op)];
  std::string name = (kPrefix + description.name).str();
  llvm::SmallVector<llvm::Type*> types;
  for (llvm::Value* operand : operands) types.push_back(operand->getType());

  if (description.signature == "*") {
    llvm::raw_string_ostream(name) << '.' << *llvm::FunctionType::get(result, types, false);
  } else {
    const llvm::StringRef letters = description.signature.drop_front(2);
    bool fits = letters.size() == operands.size();
    for (size_t i = 0; fits && i < letters.size(); ++i) fits = types[i] == type_of(letters[i], builder, operands);
    if (!fits) fail(Status::Unknown, "internal error: {} was given the wrong operands", name);
    result = type_of(description.signature.front(), builder, operands);
    if (description.signature.front() == 'F') name += result->isFloatTy() ? ".f32" : ".f64";
  }

  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  llvm::Function* function = module.getFunction(name);
  if (function == nullptr) {
    function = llvm::Function::Create(llvm::FunctionType::get(result, types, false), llvm::Function::ExternalLinkage,
                                      name, module);
    describe_effect(*function, description.effect);
    // Merging two calls would turn their constant operands into variables.
    function->addFnAttr(llvm::Attribute::NoMerge);
  }
  return builder.CreateCall(function, operands);
}

std::optional<Op> op_of(const llvm::Value* value) {
  const auto* instruction = llvm::dyn_cast<llvm::CallInst>(value);
  if (instruction == nullptr || instruction->getCalledFunction() == nullptr) return std::nullopt;
  llvm::StringRef name = instruction->getCalledFunction()->getName();
  if (!name.consume_front(kPrefix)) return std::nullopt;
  name = name.split('.').first;
  for (size_t i = 0; i < std::size(kTable); ++i) {
    if (kTable[i].name == name) return static_cast<Op>(i);
  }
  return std::nullopt;
}

uint64_t constant_operand(const llvm::CallInst& call, unsigned index) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(index));
  if (constant == nullptr) {
    fail(Status::Unknown, "internal error: operand {} of {} is not a constant", index,
         call.getCalledFunction()->getName().str());
  }
  return constant->getZExtValue();
}

}  // namespace heddle::ir
