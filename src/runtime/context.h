// A context: one session on a device, with the streams, events, modules and memory made in it.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "runtime/device.h"

namespace heddle::runtime {

class Context;
class Stream;

/// Something with a handle that ends when its context does. Calls in progress may keep the object itself for longer.
class Resource : public std::enable_shared_from_this<Resource> {
 public:
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;

  Context& context() const { return *context_; }
  Handle handle() const { return handle_; }
  /// Ends the handle's life, and frees what the resource holds. Later calls do nothing.
  void close();

 protected:
  explicit Resource(Context& context);
  virtual void on_close() {}

 private:
  friend class Context;
  const std::shared_ptr<Context> context_;
  Handle handle_ = 0;
};

class Context : public std::enable_shared_from_this<Context> {
 public:
  static constexpr HandleKind kKind = HandleKind::Context;

  /// A value that a runtime above us keeps in the context. `destroy` is called if the context ends first.
  struct Stored {
    void* value = nullptr;
    std::function<void()> destroy;
  };

  /// Settings that programs make and read back, which change nothing on our devices.
  struct Hints {
    std::atomic<int> cache_config{0};
    std::atomic<uint64_t> pending_launches{2048};
    std::atomic<uint64_t> sync_depth{2};
    std::atomic<uint64_t> fetch_granularity{64};
  };

  static std::shared_ptr<Context> create(Device& device, uint32_t flags);
  static std::shared_ptr<Context> create_primary(Device& device);
  /// Throws InvalidContext, or ContextIsDestroyed for a primary context that is not active.
  static std::shared_ptr<Context> get(Handle handle);
  /// The same, but an inactive primary context still has a device.
  static Device& device_of(Handle handle);
  static std::vector<std::shared_ptr<Context>> all();
  /// Waits for the work of every context, any of which may use any memory.
  static void finish_all();

  Context(Device& device, Handle handle, uint32_t flags);

  Device& device() const { return device_; }
  device::Session& session() const { return *session_; }
  Handle handle() const { return handle_; }
  uint64_t id() const { return id_; }
  bool is_primary() const { return handle_ == device_.primary_handle(); }
  uint32_t flags() const { return is_primary() ? device_.primary_flags() : flags_.load(); }
  void set_flags(uint32_t flags);
  Hints& hints() { return hints_; }

  /// Throws the sticky error, if there is one. Its message is printed the first time.
  void check();
  /// Waits for the work submitted so far to all streams.
  void finish();
  /// finish(), then synchronized().
  void synchronize();
  /// What follows every wait that a program asks for: output appears, pools shrink, and a fault is thrown.
  void synchronized();
  bool idle();
  /// Writes pending printf output, and the message of a fault that no call has reported.
  void flush_output();
  /// Waits for its work, and ends its handle, its resources and its memory.
  void destroy();

  /// Gives a resource its handle.
  template <typename T>
  std::shared_ptr<T> adopt(std::shared_ptr<T> resource) {
    add_resource(resource, T::kKind, resource);
    return resource;
  }

  std::shared_ptr<Stream> legacy_stream();
  /// The live streams, and the closed ones that may still have work.
  std::vector<std::shared_ptr<Stream>> streams();

  void store(void* key, Stored stored);
  void erase(void* key);
  std::optional<void*> stored(void* key);

 private:
  friend class Resource;
  friend class Stream;

  static std::shared_ptr<Context> open(Device& device, Handle handle, uint32_t flags);
  void add_resource(const std::shared_ptr<Resource>& resource, HandleKind kind, std::shared_ptr<void> object);
  void add_stream(std::shared_ptr<Stream> stream);
  void prune_streams();
  void report_fault(const Error& fault);
  void destroy_stored();

  Device& device_;
  const Handle handle_;
  const uint64_t id_ = unique_id();
  const std::unique_ptr<device::Session> session_;
  std::atomic<uint32_t> flags_;
  std::atomic<bool> fault_reported_{false};
  std::atomic<bool> blocking_work_{false};  ///< A blocking stream has work that the legacy stream has not seen.
  Hints hints_;

  std::mutex mutex_;
  bool destroyed_ = false;
  std::unordered_map<Handle, std::shared_ptr<Resource>> resources_;
  std::vector<std::shared_ptr<Stream>> streams_;
  std::weak_ptr<Stream> legacy_;  ///< Set once, before any other thread can see the context.
  std::map<void*, Stored> stored_;
};

/// The calling thread's stack of contexts.
namespace current {

/// The top of the stack, or 0.
Handle handle();
/// Replaces the top; 0 pops it, if there is one.
void set(Handle context);
void push(Handle context);
/// Throws InvalidContext if the stack is empty.
Handle pop();

/// Throws InvalidContext if there is none, and ContextIsDestroyed if it has ended.
std::shared_ptr<Context> context_unchecked();
/// The same, and also throws the context's sticky error.
std::shared_ptr<Context> context();
/// For libraries, which act as the runtime API does: starts the driver, and with no live current context, retains a
/// primary context and makes it current.
std::shared_ptr<Context> context_or_primary();

}  // namespace current
}  // namespace heddle::runtime
