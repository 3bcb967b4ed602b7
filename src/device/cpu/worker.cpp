#include "device/cpu/worker.h"

#include <algorithm>
#include <thread>

#include "device/cpu/session_state.h"

namespace heddle::device::cpu {
namespace {

/// A chunk should run this long: claiming it then costs under a percent, and other queues still get their turn soon.
constexpr uint64_t kChunkNanoseconds = 30'000;
/// How long a waiting block is retried before another starts beside it. A look-back is usually answered by then.
constexpr uint64_t kPatienceNanoseconds = 30'000;
/// A grid that has waited this long may assume the residency of a large GPU, and gets it.
constexpr uint64_t kLongStallNanoseconds = 100'000'000;
constexpr uint32_t kMostResidentBlocks = 2048;
/// Jobs that a worker takes turns at while they all get on. More would only share its cache.
constexpr size_t kMostBusyVisits = 4;
constexpr uint32_t kKeptWorkspaces = kBlocksPerWorker + 1;
constexpr uint64_t kUnknownLength = UINT64_MAX;

}  // namespace

void Worker::run() {
  bool stalled = false;
  while (true) {
    if (visits_.empty()) expect_idle();
    const bool took = take_work(stalled);
    if (!visits_.empty()) {
      stalled = !make_round();
      if (stalled) pause_while_stalled();
    } else if (!took) {
      scheduler_.await_work(index_);
    }
  }
}

void Worker::expect_idle() {
  if (visits_.empty() && !std::exchange(searching_, true)) scheduler_.begin_search();
}

void Worker::expect_busy() {
  if (std::exchange(searching_, false)) scheduler_.end_search();
}

bool Worker::take_work(bool stalled) {
  const bool has_room = !should_share() && (stalled || visits_.size() < kMostBusyVisits);
  if (has_room || scheduler_.has_runner_only_for(index_)) {
    if (Runner* const runner = scheduler_.take_runner(index_)) {
      continue_runner(*runner);
      return true;
    }
  }
  Job* const job = stalled || visits_.empty() ? scheduler_.join(visited_) : nullptr;
  if (job != nullptr) add_visit(*job);
  return job != nullptr;
}

void Worker::continue_runner(Runner& runner) {
  Job* const job = runner.advance(*this);
  if (job == nullptr) return;
  scheduler_.begin(*job);
  add_visit(*job);
  const uint64_t each = visits_.back().piece_nanoseconds;
  const bool unknown = each == 0 || job->all_resident || job->pieces > UINT32_MAX;
  scheduler_.invite(*job, unknown ? kUnknownLength : each * job->pieces);
}

void Worker::add_visit(Job& job) {
  expect_busy();
  now_ = platform::steady_nanoseconds();
  visits_.push_back({.job = &job, .piece_nanoseconds = job.history->piece_nanoseconds.load(std::memory_order_relaxed)});
  visited_.push_back(&job);
}

bool Worker::make_round() {
  bool progress = false;
  // From the back, so that visits which end or begin meanwhile do not move those still to come.
  for (size_t position = visits_.size(); position-- > 0;) {
    Visit& visit = visits_[position];
    try {
      if (!visit.job->session->faulted()) progress |= step(visit);
    } catch (const Error& error) {
      visit.job->session->record_fault(error);
    }
    if (visit.job->session->faulted()) abandon(visit);
    if (visit.finished()) {
      end_visit(position);
      progress = true;
    }
  }
  return progress;
}

void Worker::end_visit(size_t position) {
  Job& job = *visits_[position].job;
  job.history->piece_nanoseconds.store(std::min<uint64_t>(visits_[position].piece_nanoseconds, UINT32_MAX),
                                       std::memory_order_relaxed);
  visits_.erase(visits_.begin() + position);
  visited_.erase(visited_.begin() + position);
  if (!scheduler_.leave(job)) return;
  if (should_share()) {
    scheduler_.post(*job.runner);
  } else {
    continue_runner(*job.runner);
  }
}

bool Worker::step(Visit& visit) {
  const bool progress = !visit.waiting.empty() && retry_waiting(visit);
  if (!visit.waiting.empty() && !may_start_more(visit)) return progress;
  return (claim(visit) && run_chunk(visit)) || progress;
}

bool Worker::retry_waiting(Visit& visit) {
  const Job& job = *visit.job;
  bool progress = false;
  for (auto workspace = visit.waiting.begin(); workspace != visit.waiting.end();) {
    bool done = false;
    if (!guard_.run([&] { done = job.resume(**workspace); })) throw job.explain(**workspace, guard_.fault());
    if (done) {
      give_workspace(std::move(*workspace));
      workspace = visit.waiting.erase(workspace);
      progress = true;
    } else {
      ++workspace;
    }
  }
  now_ = platform::steady_nanoseconds();
  if (progress) visit.last_progress = now_;
  return progress;
}

bool Worker::may_start_more(const Visit& visit) const {
  const Job& job = *visit.job;
  const uint64_t stall = now_ - visit.last_progress;
  const uint32_t workers = scheduler_.workers();
  const size_t resident = visit.waiting.size();
  // Every worker takes an even share, since blocks cannot move later.
  if (job.all_resident && resident * workers < job.pieces) return true;
  if (!job.all_resident && resident < kBlocksPerWorker) return stall > kPatienceNanoseconds;
  if (resident > kBlocksPerWorker || stall > kLongStallNanoseconds) return resident * workers < kMostResidentBlocks;
  return false;
}

bool Worker::claim(Visit& visit) {
  if (visit.next != visit.end) return true;
  if (visit.exhausted) return false;
  Job& job = *visit.job;
  uint64_t size = 1;
  // Blocks that wait for their predecessors would run one after another if a worker held several.
  if (visit.piece_nanoseconds != 0 && !job.all_resident && !job.history->waits.load(std::memory_order_relaxed)) {
    // Chunks shrink towards the end, so that workers finish together.
    const uint64_t left = job.pieces - std::min(job.pieces, job.next.load(std::memory_order_relaxed));
    size =
        std::max<uint64_t>(std::min(kChunkNanoseconds / visit.piece_nanoseconds, left / (2 * scheduler_.workers())), 1);
  }
  const uint64_t first = job.next.fetch_add(size, std::memory_order_relaxed);
  visit.next = std::min(first, job.pieces);
  visit.end = std::min(first + size, job.pieces);
  visit.exhausted = visit.end == job.pieces;
  return visit.next != visit.end;
}

bool Worker::run_chunk(Visit& visit) {
  Job& job = *visit.job;
  // The visit owns the workspace from the start, so that abandon() gets it back after a fault.
  Workspace& workspace = *visit.waiting.emplace_back(take_workspace());
  job.prepare(workspace);
  const uint64_t first = visit.next;
  uint64_t stop = 0;
  if (!guard_.run([&] { stop = job.run(workspace, first, visit.end); })) throw job.explain(workspace, guard_.fault());

  const uint64_t started = std::exchange(now_, platform::steady_nanoseconds());
  visit.last_progress = now_;
  if (stop != visit.end) {
    visit.next = stop + 1;
    if (!job.history->waits.load(std::memory_order_relaxed)) job.history->waits = true;
    scheduler_.invite(job, kUnknownLength);
    return stop != first;
  }
  visit.next = stop;
  give_workspace(std::move(visit.waiting.back()));
  visit.waiting.pop_back();
  // A few quick blocks, such as those at the edge of an image, lower the estimate only by steps.
  visit.piece_nanoseconds = std::max((now_ - started) / (stop - first) + 1, visit.piece_nanoseconds / 2);
  if (!visit.exhausted) {
    scheduler_.invite(job, std::min<uint64_t>(job.pieces - stop, UINT32_MAX) * visit.piece_nanoseconds);
  }
  return true;
}

void Worker::abandon(Visit& visit) {
  for (std::unique_ptr<Workspace>& workspace : visit.waiting) give_workspace(std::move(workspace));
  visit.waiting.clear();
  visit.next = visit.end;
  visit.exhausted = true;
}

void Worker::pause_while_stalled() {
  // What the blocks wait for may be a thread that needs this core.
  constexpr uint64_t kYieldEveryNanoseconds = 50'000;
  uint64_t last_activity = last_yield_;
  for (const Visit& visit : visits_) last_activity = std::max(last_activity, visit.last_progress);
  if (now_ < last_activity + kYieldEveryNanoseconds) return platform::relax();
  std::this_thread::yield();
  last_yield_ = now_ = platform::steady_nanoseconds();
}

std::unique_ptr<Workspace> Worker::take_workspace() {
  if (!spare_.empty()) {
    std::unique_ptr<Workspace> workspace = std::move(spare_.back());
    spare_.pop_back();
    return workspace;
  }
  auto workspace = std::make_unique<Workspace>();
  workspace->processor = index_;
  workspace->processors = scheduler_.workers();
  workspace->widely_guarded = ++workspaces_ <= kKeptWorkspaces;
  return workspace;
}

void Worker::give_workspace(std::unique_ptr<Workspace> workspace) {
  if (workspace->widely_guarded) {
    spare_.push_back(std::move(workspace));
  } else {
    --workspaces_;
  }
}

}  // namespace heddle::device::cpu
