#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "device/cpu/scheduler.h"

namespace heddle::device::cpu {

/// How many of a queue's commands are done, and who waits for more.
class Timeline {
 public:
  explicit Timeline(Scheduler& scheduler) : scheduler_(scheduler) {}

  uint64_t completed() const { return completed_.load(); }
  bool reached(uint64_t point) const { return completed() >= point; }
  void complete_one();

  /// Blocks a host thread.
  void wait(uint64_t point);
  /// Posts `runner` when the point is reached. False, and no post, if it already is.
  bool post_when_reached(uint64_t point, Runner& runner);

 private:
  struct Dependent {
    uint64_t point;
    Runner* runner;
  };

  /// With the lock held: asks for notify() at `point`. False if that has been reached.
  bool watch(uint64_t point);
  void notify();

  Scheduler& scheduler_;
  alignas(64) std::atomic<uint64_t> completed_{0};
  alignas(64) std::atomic<uint64_t> watched_{UINT64_MAX};  ///< The first point that anyone waits for.
  std::atomic<uint32_t> notifications_{0};
  std::mutex mutex_;
  uint32_t sleepers_ = 0;
  std::vector<Dependent> dependents_;
};

}  // namespace heddle::device::cpu
