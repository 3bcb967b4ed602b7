#pragma once

#include "device/cpu/job.h"
#include "device/device.h"

namespace heddle::device::cpu {

/// A copy or a fill.
struct TransferCommand {
  Pitched to;
  Pitched from;  ///< Unused in a fill.
  Extent extent;
  uint32_t pattern = 0;
  uint32_t pattern_bytes = 0;  ///< 0 in a copy.
};

/// Cuts a transfer into pieces of like size: parts of a long row, or several short rows.
class TransferJob final : public Job {
 public:
  /// The extent must not be empty.
  void assign(const TransferCommand& command);

  void prepare(Workspace& /*workspace*/) const override {}
  uint64_t run(Workspace& workspace, uint64_t first, uint64_t end) const override;
  bool resume(Workspace& /*workspace*/) const override { return true; }
  Error explain(const Workspace& workspace, const platform::Fault& fault) const override;

 private:
  /// Rows are numbered through all slices.
  void transfer(uint64_t row, uint64_t offset, uint64_t bytes) const;

  TransferCommand command_;
  uint64_t pieces_per_row_ = 1;
  uint64_t rows_per_piece_ = 1;
  History history_;
};

}  // namespace heddle::device::cpu
