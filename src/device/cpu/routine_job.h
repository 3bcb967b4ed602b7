#pragma once

#include "device/cpu/job.h"
#include "device/device.h"

namespace heddle::device::cpu {

/// The pieces of a library's routine.
class RoutineJob final : public Job {
 public:
  /// `routine` outlives the job's run.
  void assign(const Routine& routine);

  void prepare(Workspace& workspace) const override;
  uint64_t run(Workspace& workspace, uint64_t first, uint64_t end) const override;
  bool resume(Workspace& /*workspace*/) const override { return true; }
  Error explain(const Workspace& workspace, const platform::Fault& fault) const override;

 private:
  const Routine* routine_ = nullptr;
  History history_;
};

}  // namespace heddle::device::cpu
