#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "base/error.h"
#include "runtime/handle.h"

namespace heddle::runtime {

/// The kernels of a library or the functions of a module: there may be thousands, and few are ever named. Each is made
/// on first use, as `T(owner, index, handle)`. Its handle keeps the owner alive until close().
template <typename T>
class LazyHandles {
 public:
  explicit LazyHandles(size_t count) : items_(count) {}

  template <typename Owner>
  T& at(Owner& owner, uint32_t index) {
    if (T* item = items_[index].load(std::memory_order_acquire)) return *item;
    const std::lock_guard lock(mutex_);
    if (closed_) fail(Status::InvalidHandle, "the code has been unloaded");
    if (!items_[index]) {
      T* item = made_.emplace_back(std::make_unique<T>(owner, index, handles::reserve(T::kKind))).get();
      handles::bind(item->handle(), std::shared_ptr<T>(owner.shared_from_this(), item));
      items_[index] = item;
    }
    return *items_[index];
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    for (const auto& item : made_) handles::remove(item->handle());
  }

 private:
  std::vector<std::atomic<T*>> items_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> made_;
  bool closed_ = false;
};

}  // namespace heddle::runtime
