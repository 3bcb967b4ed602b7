#pragma once

#include <chrono>
#include <string>

#include "runtime/code/precompile.h"

namespace heddle::cli {

/// One line on stderr, drawn over itself and erased at the end. It shows nothing unless stderr is a terminal.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void update(const code::PrecompileProgress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  void draw(std::string line);

  Clock::time_point stage_start_;
  Clock::time_point last_drawn_;
  size_t width_ = 0;
};

}  // namespace heddle::cli
