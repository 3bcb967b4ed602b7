#pragma once

#include <atomic>
#include <cstdint>

#include "base/error.h"
#include "base/platform/fault_guard.h"
#include "device/cpu/workspace.h"

namespace heddle::device::cpu {

class Runner;

/// What earlier runs of the same code have shown. It only steers scheduling.
struct History {
  std::atomic<uint32_t> piece_nanoseconds{0};  ///< 0 before the first run.
  std::atomic<bool> waits{false};              ///< A piece has had to wait.
};

/// Numbered pieces of work that workers share: the blocks of a grid, or the parts of a copy.
class Job {
 public:
  virtual ~Job() = default;
  /// Readies a workspace for run(). Throws OutOfMemory.
  virtual void prepare(Workspace& workspace) const = 0;
  /// Runs pieces in order, up to one that has to wait. Returns its number, or `end` if none does.
  virtual uint64_t run(Workspace& workspace, uint64_t first, uint64_t end) const = 0;
  /// Continues the piece that waits in `workspace`. True when it is done.
  virtual bool resume(Workspace& workspace) const = 0;
  virtual Error explain(const Workspace& workspace, const platform::Fault& fault) const = 0;

  uint64_t pieces = 0;
  bool all_resident = false;  ///< No piece can finish until all have started.
  History* history = nullptr;
  SessionState* session = nullptr;
  Runner* runner = nullptr;  ///< Goes on when the job is done.

  /// The first piece that no worker has claimed.
  alignas(64) std::atomic<uint64_t> next{0};

  /// The scheduler's record of who works on the job.
  struct alignas(64) Crew {
    std::atomic<uint32_t> present{0};
    std::atomic<uint32_t> invited{0};  ///< Helpers, beside the worker that began it.
    uint32_t joined = 0;
    std::atomic<bool> open{false};
  } crew;
};

}  // namespace heddle::device::cpu
