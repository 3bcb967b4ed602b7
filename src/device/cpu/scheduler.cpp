#include "device/cpu/scheduler.h"

#include <algorithm>

#include "device/cpu/worker.h"

namespace heddle::device::cpu {
namespace {

constexpr uint64_t kWorkerStackBytes = 16 << 20;
/// Longer than the gaps between the launches of a Python program.
constexpr uint64_t kIdleSpinNanoseconds = 150'000;
/// The work that repays one more helper, when it has a core to itself and when it must push the host off one.
constexpr uint64_t kNanosecondsPerHelper = 15'000;
constexpr uint64_t kNanosecondsPerCrowdingHelper = 60'000;

Runner* pop(std::deque<Runner*>& runners, std::atomic<uint32_t>& count) {
  if (runners.empty()) return nullptr;
  Runner* const runner = runners.front();
  runners.pop_front();
  --count;
  return runner;
}

}  // namespace

void Scheduler::ensure_started() {
  if (platform::threads_lost_in_fork()) {
    fail(Status::NotInitialized, "the device cannot be used in a process that was forked after it had started");
  }
  if (started_.load(std::memory_order_acquire) == workers()) return;
  const std::lock_guard guard(start_mutex_);
  platform::FaultGuard::install();
  for (uint32_t index = started_; index < workers(); index = ++started_) {
    platform::start_thread("heddle-worker", kWorkerStackBytes, [this, index] {
      ++awake_;
      Worker(*this, index).run();
    });
  }
}

std::unique_lock<std::mutex> Scheduler::lock() {
  // It is held for a few instructions, which is far less than sleeping for it would cost.
  for (int attempt = 0; attempt < 200; ++attempt) {
    if (mutex_.try_lock()) return {mutex_, std::adopt_lock};
    platform::relax();
  }
  return std::unique_lock(mutex_);
}

void Scheduler::post(Runner& runner) {
  runner.next_posted_ = posted_.load(std::memory_order_relaxed);
  while (!posted_.compare_exchange_weak(runner.next_posted_, &runner)) platform::relax();
  ensure_searchers(1);
}

void Scheduler::post_to_first(Runner& runner) {
  {
    const auto guard = lock();
    first_ready_.push_back(&runner);
    ++first_ready_count_;
  }
  wake(0);
}

bool Scheduler::has_runner(uint32_t worker) const {
  return posted_ != nullptr || ready_count_ != 0 || has_runner_only_for(worker);
}

Runner* Scheduler::take_runner(uint32_t worker) {
  if (!has_runner(worker)) return nullptr;
  const auto guard = lock();
  if (worker == 0 && !first_ready_.empty()) return pop(first_ready_, first_ready_count_);
  if (ready_.empty()) {
    for (Runner* runner = posted_.exchange(nullptr); runner != nullptr; runner = runner->next_posted_) {
      ready_.push_front(runner);
    }
    ready_count_ = ready_.size();
  }
  return pop(ready_, ready_count_);
}

void Scheduler::begin(Job& job) {
  job.next.store(0, std::memory_order_relaxed);
  job.crew.present.store(1, std::memory_order_relaxed);
  job.crew.invited.store(0, std::memory_order_relaxed);
  job.crew.joined = 0;
  if (job.pieces < 2 || workers() < 2) return;
  const auto guard = lock();
  open_.push_back(&job);
  job.crew.open.store(true, std::memory_order_relaxed);
}

void Scheduler::invite(Job& job, uint64_t nanoseconds_left) {
  uint64_t helpers = std::min<uint64_t>(nanoseconds_left / kNanosecondsPerHelper, workers() - 1);
  if (helpers + 1 >= cores_ && helpers > 0 && hosts_asleep_ == 0 && nanoseconds_left < kNanosecondsPerCrowdingHelper) {
    --helpers;
  }
  helpers = std::min(helpers, job.pieces - 1);
  if (helpers <= job.crew.invited.load(std::memory_order_relaxed)) return;
  {
    const auto guard = lock();
    add_seats(job, helpers);
  }
  ensure_searchers(seats_);
}

void Scheduler::add_seats(Job& job, uint32_t helpers) {
  if (!job.crew.open || helpers <= job.crew.invited) return;
  seats_ += helpers - job.crew.invited.exchange(helpers);
}

Job* Scheduler::join(const std::vector<Job*>& except) {
  if (seats_ == 0) return nullptr;
  const auto guard = lock();
  for (Job* job : open_) {
    if (job->crew.joined == job->crew.invited || std::ranges::find(except, job) != except.end()) continue;
    ++job->crew.joined;
    ++job->crew.present;
    --seats_;
    return job;
  }
  return nullptr;
}

bool Scheduler::leave(Job& job) {
  if (job.crew.open) {
    const auto guard = lock();
    if (std::erase(open_, &job) != 0) seats_ -= job.crew.invited - job.crew.joined;
    job.crew.open = false;
  }
  return --job.crew.present == 0;
}

void Scheduler::begin_search() {
  ++idle_;
  ++searching_;
}

void Scheduler::end_search() {
  --idle_;
  --searching_;
  if (posted_ != nullptr || ready_count_ != 0 || seats_ != 0) ensure_searchers(std::max<uint32_t>(seats_, 1));
}

bool Scheduler::may_spin(uint32_t worker) const {
  const uint32_t host_cores = hosts_asleep_ == 0 ? 1 : 0;
  return worker + host_cores < cores_ && providers_running == 0;
}

void Scheduler::await_work(uint32_t worker) {
  const uint64_t deadline = platform::steady_nanoseconds() + kIdleSpinNanoseconds;
  while (may_spin(worker) && platform::steady_nanoseconds() < deadline) {
    for (int turn = 0; turn < 16; ++turn) {
      if (has_work(worker)) return;
      platform::relax();
    }
  }
  std::atomic<uint32_t>& asleep = beds_[worker].asleep;
  --awake_;
  asleep = 1;
  --searching_;
  if (has_work(worker) && asleep.exchange(0) != 0) ++awake_;
  while (asleep != 0) platform::sleep_while(asleep, 1);
  ++searching_;
}

bool Scheduler::wake(uint32_t worker) {
  std::atomic<uint32_t>& asleep = beds_[worker].asleep;
  if (asleep == 0 || asleep.exchange(0) == 0) return false;
  ++awake_;
  platform::wake_sleepers(asleep);
  return true;
}

void Scheduler::ensure_searchers(uint32_t count) {
  for (uint32_t worker = 0, found = searching_; found < count && worker < workers(); ++worker) {
    if (wake(worker)) ++found;
  }
}

void Scheduler::host_sleeps() {
  ++hosts_asleep_;
  {
    // A job that outlasts the host's spinning is not as short as its history said.
    const auto guard = lock();
    for (Job* job : open_) {
      if (job->next < job->pieces) add_seats(*job, 1);
    }
  }
  ensure_searchers(seats_);
}

}  // namespace heddle::device::cpu
