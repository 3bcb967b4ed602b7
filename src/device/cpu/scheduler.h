#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "base/platform/threads.h"
#include "device/cpu/job.h"

namespace heddle::device::cpu {

class Worker;

/// How many waiting blocks of one grid a worker is sure to keep resident.
inline constexpr uint32_t kBlocksPerWorker = 16;

/// A source of jobs, one after another. While it has work, it is either posted or held by exactly one party.
class Runner {
 public:
  virtual ~Runner() = default;
  /// Goes on after the last job, if any. Null means that the caller no longer holds the runner.
  virtual Job* advance(Worker& worker) = 0;

 private:
  friend class Scheduler;
  Runner* next_posted_ = nullptr;
};

/// Brings work and workers together, and decides who spins and who sleeps.
///
/// A worker is busy, searching or asleep. Whoever adds work wakes a worker only if none is searching, and a worker
/// that stops searching looks once more for work that others counted on it for. Low-numbered workers are woken first
/// and sleep last, so a stream of small kernels stays on worker 0.
class Scheduler {
 public:
  Scheduler(uint32_t workers, uint32_t cores) : cores_(cores), beds_(workers) {}
  uint32_t workers() const { return beds_.size(); }

  /// Starts the workers if they are not running. Throws if there can be none, as after a fork.
  void ensure_started();
  /// Hands a runner to any worker. It takes no lock.
  void post(Runner& runner);
  /// Hands a runner to worker 0.
  void post_to_first(Runner& runner);

  // For workers.

  bool has_runner(uint32_t worker) const;
  bool has_runner_only_for(uint32_t worker) const { return worker == 0 && first_ready_count_ != 0; }
  bool has_work(uint32_t worker) const { return has_runner(worker) || seats_ != 0; }
  Runner* take_runner(uint32_t worker);
  /// Makes the caller the first of a job's crew.
  void begin(Job& job);
  /// Calls as many helpers as work of this length repays.
  void invite(Job& job, uint64_t nanoseconds_left);
  /// Joins a job that wants help, other than those in `except`.
  Job* join(const std::vector<Job*>& except);
  /// For a worker that has no piece left to run or claim. True for the last one, who then holds the job's runner.
  bool leave(Job& job);

  /// Whether a worker is searching or asleep. If so, it will take any runner that is posted.
  bool has_idle_worker() const { return idle_ != 0; }
  void begin_search();
  /// The worker has found work.
  void end_search();
  /// Returns when there may be work. The worker is searching before and after.
  void await_work(uint32_t worker);
  /// While this is above 0, idle workers do not spin.
  std::atomic<uint32_t> providers_running{0};

  // For host threads that wait for the device.

  /// Spins for a moment, if that keeps no worker from a core. Returns what `done` last did.
  template <typename Done>
  bool spin_until(Done done) const {
    constexpr uint64_t kSpinNanoseconds = 40'000;
    const uint64_t deadline = platform::steady_nanoseconds() + kSpinNanoseconds;
    for (uint32_t turn = 1; !done(); ++turn) {
      if (turn % 16 == 0 && (awake_ >= cores_ || platform::steady_nanoseconds() > deadline)) return false;
      platform::relax();
    }
    return true;
  }
  /// A host thread is about to sleep, and leaves its core to the workers.
  void host_sleeps();
  void hosts_wake(uint32_t count) { hosts_asleep_ -= count; }

 private:
  struct alignas(64) Bed {
    std::atomic<uint32_t> asleep{0};
  };

  std::unique_lock<std::mutex> lock();
  bool may_spin(uint32_t worker) const;
  /// False if the worker was not asleep.
  bool wake(uint32_t worker);
  /// Wakes workers until `count` are searching, or none sleeps.
  void ensure_searchers(uint32_t count);
  void add_seats(Job& job, uint32_t helpers);

  const uint32_t cores_;
  std::vector<Bed> beds_;
  std::atomic<uint32_t> started_{0};
  std::mutex start_mutex_;

  // What idle workers poll.
  alignas(64) std::atomic<Runner*> posted_{nullptr};  ///< A stack, newest first.
  std::atomic<uint32_t> ready_count_{0};
  std::atomic<uint32_t> first_ready_count_{0};
  std::atomic<uint32_t> seats_{0};  ///< Helpers invited to open jobs that have not come.
  std::atomic<uint32_t> searching_{0};
  std::atomic<uint32_t> idle_{0};

  alignas(64) std::atomic<uint32_t> awake_{0};
  std::atomic<uint32_t> hosts_asleep_{0};

  alignas(64) std::mutex mutex_;
  std::deque<Runner*> ready_;
  std::deque<Runner*> first_ready_;
  std::vector<Job*> open_;
};

}  // namespace heddle::device::cpu
