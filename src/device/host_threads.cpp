#include "device/host_threads.h"

#include <chrono>
#include <utility>

#include "base/platform/threads.h"

namespace heddle::device {

void HostThreads::call(std::function<void()> function) {
  constexpr uint64_t kStackBytes = 8 << 20;
  std::unique_lock lock(mutex_);
  if (free_ <= calls_.size()) {
    platform::start_thread("heddle-callback", kStackBytes, [this] { serve(); });
    ++free_;
  }
  calls_.push_back(std::move(function));
  lock.unlock();
  called_.notify_one();
}

void HostThreads::serve() {
  constexpr std::chrono::seconds kIdleLife{5};
  std::unique_lock lock(mutex_);
  while (called_.wait_for(lock, kIdleLife, [&] { return !calls_.empty(); })) {
    std::function<void()> function = std::move(calls_.front());
    calls_.pop_front();
    --free_;
    lock.unlock();
    std::exchange(function, nullptr)();
    lock.lock();
    ++free_;
  }
  --free_;
}

}  // namespace heddle::device
