#include "runtime/code/progress_note.h"

#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <mutex>
#include <utility>

#include "base/log.h"
#include "base/platform/console.h"
#include "base/settings.h"

namespace heddle::code {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kPatience = std::chrono::seconds(2);

// Shared by all notes.
std::mutex mutex;
uint32_t waiters = 0;
Clock::time_point waiting_since;
Clock::duration waited_before{};
bool showing = false;

}  // namespace

ProgressNote::ProgressNote() {
  const std::lock_guard lock(mutex);
  if (waiters++ == 0) waiting_since = Clock::now();
}

ProgressNote::~ProgressNote() {
  const std::lock_guard lock(mutex);
  if (--waiters == 0) waited_before += Clock::now() - waiting_since;
  if (std::exchange(showing, false)) std::fputs("\033[K", stderr);
}

void ProgressNote::update(uint64_t kernels_done) {
  const std::lock_guard lock(mutex);
  const Clock::duration waited = waited_before + (Clock::now() - waiting_since);
  if (waited < kPatience || settings::kQuiet.flag()) return;
  const platform::Console console = platform::stderr_console();
  if (console == platform::Console::Plain) report_once("compiling kernels; later runs will use the cache");
  if (console != platform::Console::Ansi) return;
  // Save the cursor, stop wrapping, write, erase the rest of the line, and undo the first two.
  const std::string note = fmt::format(
      "\0337\033[?7lheddle: compiling kernels ({} done, {} s); later runs will use the cache\033[K\033[?7h\0338",
      kernels_done, waited / std::chrono::seconds(1));
  std::fputs(note.c_str(), stderr);
  showing = true;
}

}  // namespace heddle::code
