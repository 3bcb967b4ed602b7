#pragma once

#include <memory>
#include <vector>

#include "base/platform/fault_guard.h"
#include "device/cpu/job.h"
#include "device/cpu/scheduler.h"

namespace heddle::device::cpu {

/// One thread that runs jobs. It can take part in several at once, and gives each a chunk of pieces in turn, so that
/// neither a long job nor a waiting one holds up another queue.
class Worker {
 public:
  Worker(Scheduler& scheduler, uint32_t index) : scheduler_(scheduler), index_(index) {}
  [[noreturn]] void run();

  uint32_t index() const { return index_; }
  /// A runner calls this before it goes idle, so that new work for it finds this worker and wakes no other.
  void expect_idle();
  /// Takes that back, before work that may be long.
  void expect_busy();

 private:
  /// This worker's part in one job.
  struct Visit {
    Job* job = nullptr;
    uint64_t next = 0;  ///< Pieces from `next` to `end` are claimed, and not started.
    uint64_t end = 0;
    bool exhausted = false;  ///< There is nothing more to claim.
    uint64_t piece_nanoseconds = 0;
    uint64_t last_progress = 0;  ///< When a piece last started or finished.
    std::vector<std::unique_ptr<Workspace>> waiting;
    bool finished() const { return exhausted && next == end && waiting.empty(); }
  };

  /// Whether another queue's work is better left to a worker that has none.
  bool should_share() const { return !visits_.empty() && scheduler_.has_idle_worker(); }
  bool take_work(bool stalled);
  void continue_runner(Runner& runner);
  void add_visit(Job& job);
  /// Gives each visit one step. True if any piece got further than waiting.
  bool make_round();
  void end_visit(size_t position);
  bool step(Visit& visit);
  bool retry_waiting(Visit& visit);
  bool may_start_more(const Visit& visit) const;
  bool claim(Visit& visit);
  bool run_chunk(Visit& visit);
  void abandon(Visit& visit);
  void pause_while_stalled();
  std::unique_ptr<Workspace> take_workspace();
  void give_workspace(std::unique_ptr<Workspace> workspace);

  Scheduler& scheduler_;
  const uint32_t index_;
  platform::FaultGuard guard_;
  bool searching_ = false;
  uint64_t now_ = 0;  ///< The clock, as last read.
  uint64_t last_yield_ = 0;
  std::vector<Visit> visits_;
  std::vector<Job*> visited_;  ///< The job of each visit.
  std::vector<std::unique_ptr<Workspace>> spare_;
  uint32_t workspaces_ = 0;  ///< Spare or in use.
};

}  // namespace heddle::device::cpu
