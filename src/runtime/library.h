// Loaded code that belongs to no context: a library and its kernels. Each context that uses it gets a Module.
#pragma once

#include <string_view>

#include "runtime/lazy_handles.h"
#include "runtime/variables.h"

namespace heddle::runtime {

class Library;
class Module;

/// What a program may set for a kernel on a device, or for a function, which wins.
struct KernelSettings {
  static constexpr int kUnset = -2;
  std::atomic<int> max_dynamic_shared_bytes{kUnset};
  std::atomic<int> shared_carveout{kUnset};  ///< Only read back.
};

class Kernel {
 public:
  static constexpr HandleKind kKind = HandleKind::Kernel;

  Kernel(Library& library, uint32_t index, Handle handle);

  Library& library() const { return library_; }
  uint32_t index() const { return index_; }
  Handle handle() const { return handle_; }
  const image::KernelEntry& entry() const { return entry_; }
  KernelSettings& settings(const Device& device) { return settings_[device.ordinal()]; }

  uint32_t max_threads_per_block() const;
  /// The most dynamic shared memory that a launch may ask for, unless the function says otherwise.
  uint32_t max_dynamic_shared_bytes(const Device& device);

 private:
  Library& library_;
  const uint32_t index_;
  const Handle handle_;
  const image::KernelEntry& entry_;
  std::vector<KernelSettings> settings_;
};

struct Symbol {
  Address address = 0;
  uint64_t bytes = 0;
};

class Library : public std::enable_shared_from_this<Library> {
 public:
  static constexpr HandleKind kKind = HandleKind::Library;

  static std::shared_ptr<Library> create(std::shared_ptr<code::Program> program);
  explicit Library(std::shared_ptr<code::Program> program);

  Handle handle() const { return handle_; }
  code::Program& program() const { return *program_; }
  Variables& managed_variables() { return managed_; }

  Kernel& kernel(uint32_t index) { return kernels_.at(*this, index); }
  /// These three throw NotFound.
  Kernel& kernel(std::string_view name);
  uint32_t variable_index(std::string_view name) const;
  Symbol managed_symbol(std::string_view name);

  /// Loads the library into `context`, the first time.
  std::shared_ptr<Module> module_in(Context& context);
  /// Waits for work in flight, and ends every handle and variable that came from the library.
  void unload();
  /// The same, when its modules are closed already.
  void close();

 private:
  const std::shared_ptr<code::Program> program_;
  Handle handle_ = 0;
  LazyHandles<Kernel> kernels_;
  Variables managed_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Module>> modules_;
};

}  // namespace heddle::runtime
