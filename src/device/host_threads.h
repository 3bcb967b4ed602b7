#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace heddle::device {

/// Runs functions that may block, each at once. Threads start when none is free, and end after a while without work.
/// It must outlive them.
class HostThreads {
 public:
  /// Throws OperatingSystem if a thread is needed and cannot start.
  void call(std::function<void()> function);

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable called_;
  std::deque<std::function<void()>> calls_;
  size_t free_ = 0;  ///< Threads that are not inside a function.
};

}  // namespace heddle::device
