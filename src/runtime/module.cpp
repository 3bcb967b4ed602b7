#include "runtime/module.h"

#include <algorithm>

#include "runtime/driver.h"

namespace heddle::runtime {

std::shared_ptr<Function> Function::resolve(Handle handle, Context& context) {
  if (const auto kernel = handles::find<Kernel>(handle)) {
    const std::shared_ptr<Module> module = kernel->library().module_in(context);
    return {module, &module->function(kernel->index())};
  }
  return handles::get<Function>(handle);
}

Function::Function(Module& module, uint32_t index, Handle handle)
    : module_(module), kernel_(module.library().kernel(index)), handle_(handle) {}

uint32_t Function::max_dynamic_shared_bytes() {
  const int chosen = settings_.max_dynamic_shared_bytes;
  return chosen != KernelSettings::kUnset ? chosen : kernel_.max_dynamic_shared_bytes(module_.context().device());
}

const Function::Code* Function::find_code(const code::LaunchFacts& launch) const {
  const Code* code = newest_.load(std::memory_order_acquire);
  // Code for this exact shape is the fastest, even where more general code came later.
  const Code* general = nullptr;
  for (; code; code = code->older.get()) {
    if (!code::fits(code->scope, launch)) continue;
    if (code->scope.block.kind == image::BlockShape::Kind::Exact) return code;
    if (!general || code->scope.block.kind == image::BlockShape::Kind::WholeWarpRows) general = code;
  }
  return general;
}

code::Compiled Function::compile(const code::LaunchFacts& launch) {
  if (rejection_) throw Error(*rejection_);
  const device::Properties& properties = module_.context().device().properties();
  try {
    return module_.library().program().compile(kernel_.index(), {properties.target, properties.fingerprint}, launch);
  } catch (const Error& error) {
    if (error.status() == Status::InvalidPtx || error.status() == Status::NotSupported) rejection_ = error;
    throw;
  }
}

const Function::Code& Function::code_for(const code::LaunchFacts& launch) {
  if (const Code* code = find_code(launch)) return *code;
  const std::lock_guard lock(mutex_);
  if (const Code* code = find_code(launch)) return *code;

  const code::Compiled compiled = compile(launch);
  auto code = std::make_unique<Code>();
  code->scope = compiled.scope;
  code->kernel = module_.context().device().backend().load(kernel_.entry().name, *compiled.kernel);
  for (const image::SymbolRef& variable : compiled.kernel->info.variables) {
    code->variables.push_back(module_.variables().address_of(module_.library().program().resolve(variable)));
  }
  code->older = std::move(code_);
  code_ = std::move(code);
  newest_.store(code_.get(), std::memory_order_release);
  return *code_;
}

void Function::load() {
  constexpr uint32_t kCommonBlock = 256;
  const Dim3 likely{std::min(kCommonBlock, kernel_.max_threads_per_block()), 1, 1};
  if (!loaded()) code_for({kernel_.entry().required_threads.value_or(likely)});
}

Module::Module(Context& context, std::shared_ptr<Library> library, bool owns_library)
    : Resource(context),
      library_(std::move(library)),
      owns_library_(owns_library),
      variables_(library_->program(), context, library_->managed_variables()),
      functions_(library_->program().kernels().size()) {}

std::shared_ptr<Module> Module::load(Context& context, std::shared_ptr<code::Program> program) {
  return context.adopt(std::make_shared<Module>(context, std::make_shared<Library>(std::move(program)), true));
}

Symbol Module::symbol(std::string_view name) {
  const uint32_t index = library_->variable_index(name);
  return {variables_.address_of(index), library_->program().variables()[index].size};
}

void Module::unload() {
  if (!owns_library_) fail(Status::NotPermitted, "the module of a library ends with cuLibraryUnload");
  if (abandoned()) return;
  Context::finish_all();
  close();
}

void Module::on_close() {
  functions_.close();
  variables_.clear();
  if (owns_library_) library_->close();
}

}  // namespace heddle::runtime
