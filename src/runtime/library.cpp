#include "runtime/library.h"

#include <algorithm>

#include "runtime/driver.h"
#include "runtime/module.h"

namespace heddle::runtime {

Kernel::Kernel(Library& library, uint32_t index, Handle handle)
    : library_(library),
      index_(index),
      handle_(handle),
      entry_(library.program().kernels()[index]),
      settings_(devices().size()) {}

uint32_t Kernel::max_threads_per_block() const {
  const std::optional<Dim3>& bound = entry_.required_threads ? entry_.required_threads : entry_.max_threads;
  if (!bound) return kMaxThreadsPerBlock;
  uint64_t threads = 1;
  for (const uint32_t extent : *bound) threads = std::min<uint64_t>(threads * extent, kMaxThreadsPerBlock);
  return static_cast<uint32_t>(threads);
}

uint32_t Kernel::max_dynamic_shared_bytes(const Device& device) {
  const int chosen = settings(device).max_dynamic_shared_bytes;
  if (chosen != KernelSettings::kUnset) return chosen;
  return kSharedBytesWithoutOptIn - std::min(entry_.static_shared_bytes, kSharedBytesWithoutOptIn);
}

Library::Library(std::shared_ptr<code::Program> program)
    : program_(std::move(program)), kernels_(program_->kernels().size()), managed_(*program_) {}

std::shared_ptr<Library> Library::create(std::shared_ptr<code::Program> program) {
  auto library = std::make_shared<Library>(std::move(program));
  library->handle_ = handles::add(library);
  return library;
}

Kernel& Library::kernel(std::string_view name) {
  const std::optional<uint32_t> index = program_->find_kernel(name);
  if (!index) fail(Status::NotFound, "the module has no kernel named {}", name);
  return kernel(*index);
}

uint32_t Library::variable_index(std::string_view name) const {
  const std::optional<uint32_t> index = program_->find_variable(name);
  if (!index) fail(Status::NotFound, "the module has no variable named {}", name);
  return *index;
}

Symbol Library::managed_symbol(std::string_view name) {
  const uint32_t index = variable_index(name);
  const image::VariableEntry& variable = program_->variables()[index];
  if (!variable.managed) fail(Status::NotFound, "the variable {} is not managed", name);
  return {managed_.address_of(index), variable.size};
}

std::shared_ptr<Module> Library::module_in(Context& context) {
  const std::lock_guard lock(mutex_);
  for (const auto& weak : modules_) {
    if (auto module = weak.lock(); module && &module->context() == &context) return module;
  }
  if (!handles::find<Library>(handle_)) handles::fail_unknown(handle_, kKind);
  std::erase_if(modules_, [](const auto& weak) { return weak.expired(); });
  auto module = context.adopt(std::make_shared<Module>(context, shared_from_this(), false));
  modules_.push_back(module);
  return module;
}

void Library::unload() {
  if (abandoned()) return;
  std::vector<std::weak_ptr<Module>> modules;
  {
    const std::lock_guard lock(mutex_);
    modules = modules_;
  }
  if (!modules.empty()) Context::finish_all();
  for (const auto& weak : modules) {
    if (const auto module = weak.lock()) module->close();
  }
  close();
}

void Library::close() {
  const std::shared_ptr<Library> self = shared_from_this();
  handles::remove(handle_);
  kernels_.close();
  managed_.clear();
}

}  // namespace heddle::runtime
