#include "device/cpu/timeline.h"

#include <algorithm>

namespace heddle::device::cpu {

void Timeline::complete_one() {
  if (++completed_ >= watched_) notify();
}

bool Timeline::watch(uint64_t point) {
  watched_ = std::min(watched_.load(), point);
  return !reached(point);
}

void Timeline::wait(uint64_t point) {
  if (reached(point)) return;
  scheduler_.ensure_started();
  if (scheduler_.spin_until([&] { return reached(point); })) return;
  while (!reached(point)) {
    std::unique_lock lock(mutex_);
    if (!watch(point)) return;
    const uint32_t seen = notifications_;
    ++sleepers_;
    scheduler_.host_sleeps();
    lock.unlock();
    while (notifications_ == seen) platform::sleep_while(notifications_, seen);
  }
}

bool Timeline::post_when_reached(uint64_t point, Runner& runner) {
  const std::lock_guard lock(mutex_);
  if (!watch(point)) return false;
  dependents_.push_back({point, &runner});
  return true;
}

void Timeline::notify() {
  std::unique_lock lock(mutex_);
  uint64_t next_point = UINT64_MAX;
  std::erase_if(dependents_, [&](const Dependent& dependent) {
    if (!reached(dependent.point)) {
      next_point = std::min(next_point, dependent.point);
      return false;
    }
    scheduler_.post(*dependent.runner);
    return true;
  });
  watched_ = next_point;
  // Sleepers that wait for a later point watch it anew. They count as awake from now, so a worker makes room for them.
  const uint32_t sleepers = std::exchange(sleepers_, 0);
  if (sleepers == 0) return;
  scheduler_.hosts_wake(sleepers);
  ++notifications_;
  lock.unlock();
  platform::wake_sleepers(notifications_);
}

}  // namespace heddle::device::cpu
