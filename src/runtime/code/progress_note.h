#pragma once

#include <cstdint>

namespace heddle::code {

/// Exists while a thread waits for the compiler. Once the process has waited 2 seconds in all, a note shows on a
/// terminal. It stands after the cursor and is erased afterwards, so it spoils no line of the program's own.
class ProgressNote {
 public:
  ProgressNote();
  ProgressNote(const ProgressNote&) = delete;
  ProgressNote& operator=(const ProgressNote&) = delete;
  ~ProgressNote();

  void update(uint64_t kernels_done);
};

}  // namespace heddle::code
