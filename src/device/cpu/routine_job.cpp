#include "device/cpu/routine_job.h"

#include "base/platform/address_space.h"

namespace heddle::device::cpu {
namespace {

/// Pieces never wait, so one for each worker is enough.
thread_local platform::Reservation scratch;

}  // namespace

void RoutineJob::assign(const Routine& routine) {
  routine_ = &routine;
  pieces = routine.pieces;
  history_.piece_nanoseconds.store(routine.piece_nanoseconds, std::memory_order_relaxed);
  history = &history_;
}

void RoutineJob::prepare(Workspace& /*workspace*/) const {
  if (scratch.bytes() >= routine_->scratch_bytes) return;
  platform::Reservation larger(platform::round_up(routine_->scratch_bytes, platform::kPageBytes));
  if (larger.bytes() == 0 || !platform::open_pages(larger.begin(), larger.bytes())) {
    fail(Status::OutOfMemory, "{} needs {} bytes of scratch memory", routine_->name, routine_->scratch_bytes);
  }
  scratch = std::move(larger);
}

uint64_t RoutineJob::run(Workspace& /*workspace*/, uint64_t first, uint64_t end) const {
  for (uint64_t piece = first; piece != end; ++piece) routine_->run(piece, reinterpret_cast<void*>(scratch.begin()));
  return end;
}

Error RoutineJob::explain(const Workspace& /*workspace*/, const platform::Fault& fault) const {
  if (fault.kind != platform::Fault::Kind::Memory) {
    return {Status::IllegalInstruction, fmt::format("{}: illegal instruction", routine_->name)};
  }
  const std::string where = fault.address ? fmt::format(" {:#x}", *fault.address) : "";
  return {Status::IllegalAddress, fmt::format("{}: illegal address{}", routine_->name, where)};
}

}  // namespace heddle::device::cpu
