#include "device/cpu/session_state.h"

#include <algorithm>
#include <cstdio>

namespace heddle::device::cpu {

SessionState::~SessionState() {
  flush_output();
  drop_heap();
}

Limits SessionState::limits() const {
  const std::lock_guard lock(mutex_);
  return limits_;
}

void SessionState::set_limits(const Limits& limits) {
  constexpr uint64_t kLargestStack = 512 << 10;  // CUDA's bound on a thread's local memory.
  const std::lock_guard lock(mutex_);
  if (limits.stack_bytes > kLargestStack) {
    fail(Status::InvalidValue, "a thread's stack can have {} bytes, not {}", kLargestStack, limits.stack_bytes);
  }
  if (limits.heap_bytes != limits_.heap_bytes) {
    if (!heap_sizes_.empty()) fail(Status::InvalidValue, "the device heap cannot be resized while kernels use it");
    if (limits.heap_bytes > memory_.free_bytes()) {
      fail(Status::OutOfMemory, "a device heap of {} bytes does not fit in the {} that are free", limits.heap_bytes,
           memory_.free_bytes());
    }
    drop_heap();
  }
  limits_ = limits;
  stack_bytes_ = limits.stack_bytes;
}

void SessionState::record_fault(const Error& error) {
  const std::lock_guard lock(mutex_);
  if (fault_) return;
  fault_ = error;
  faulted_.store(true, std::memory_order_release);
}

void SessionState::print(std::string_view text) {
  const std::lock_guard lock(mutex_);
  output_ += text;
  has_output_ = true;
  // A GPU would overwrite the oldest text; we can write it early instead.
  if (output_.size() > limits_.print_bytes) write_output();
}

void SessionState::flush_output() {
  if (!has_output_) return;
  const std::lock_guard lock(mutex_);
  write_output();
}

void SessionState::write_output() {
  std::fwrite(output_.data(), 1, output_.size(), stdout);
  std::fflush(stdout);
  output_.clear();
  has_output_ = false;
}

Address SessionState::allocate(uint64_t bytes) {
  constexpr uint64_t kAlignment = 16;
  const std::lock_guard lock(mutex_);
  if (bytes > limits_.heap_bytes || limits_.heap_bytes == 0) return 0;
  if (heap_ == 0) {
    try {
      heap_ = memory_.allocate(limits_.heap_bytes);
    } catch (const Error&) {
      return 0;
    }
    heap_free_.give({heap_, limits_.heap_bytes});
  }
  bytes = platform::round_up(std::max<uint64_t>(bytes, 1), kAlignment);
  const std::optional<Address> address = heap_free_.take(bytes);
  if (address) heap_sizes_.emplace(*address, bytes);
  return address.value_or(0);
}

bool SessionState::release(Address address) {
  const std::lock_guard lock(mutex_);
  const auto node = heap_sizes_.extract(address);
  if (!node.empty()) heap_free_.give({address, node.mapped()});
  return !node.empty();
}

void SessionState::drop_heap() {
  if (heap_ != 0) memory_.release(std::exchange(heap_, 0));
  heap_free_ = {};
}

}  // namespace heddle::device::cpu
