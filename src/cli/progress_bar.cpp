#include "progress_bar.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "base/platform/console.h"

namespace heddle::cli {
namespace {

constexpr uint64_t kCells = 24;
constexpr auto kRedrawTime = std::chrono::milliseconds(100);

std::string describe(std::chrono::seconds time) {
  const auto seconds = time.count();
  if (seconds < 100) return fmt::format("{} s", seconds);
  return seconds < 6000 ? fmt::format("{} min", seconds / 60) : fmt::format("{} h", (seconds + 1800) / 3600);
}

}  // namespace

ProgressBar::~ProgressBar() {
  if (width_ == 0) return;
  draw("");
  std::fputc('\r', stderr);
}

void ProgressBar::update(const code::PrecompileProgress& progress) {
  if (progress.total == 0 || platform::stderr_console() == platform::Console::None) return;
  const Clock::time_point now = Clock::now();
  if (progress.done == 0) {
    stage_start_ = now;
  } else if (progress.done != progress.total && now - last_drawn_ < kRedrawTime) {
    return;
  }
  last_drawn_ = now;

  const bool reading = progress.stage == code::PrecompileProgress::Stage::Reading;
  std::string line = fmt::format("{} [{:<{}}] {}/{} {}", reading ? "Reading  " : "Compiling",
                                 std::string(kCells * progress.done / progress.total, '#'), kCells, progress.done,
                                 progress.total, reading ? "modules" : "kernels");
  // What the cache had took no time, and says nothing about the rest.
  if (const uint64_t worked = progress.done - progress.skipped; worked != 0 && progress.done != progress.total) {
    const auto left = (now - stage_start_) / worked * (progress.total - progress.done);
    line += fmt::format(", {} left", describe(std::chrono::duration_cast<std::chrono::seconds>(left)));
  }
  draw(std::move(line));
}

// Spaces cover the old line, so that it needs no escape codes.
void ProgressBar::draw(std::string line) {
  width_ = std::max(width_, line.size());
  line.resize(width_, ' ');
  line.insert(0, "\r");
  std::fputs(line.c_str(), stderr);
}

}  // namespace heddle::cli
