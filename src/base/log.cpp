#include "base/log.h"

#include <cstdio>
#include <mutex>
#include <string>
#include <unordered_set>

namespace heddle {

void report(std::string_view message) {
  const std::string line = "heddle: " + std::string(message) + "\n";
  std::fwrite(line.data(), 1, line.size(), stderr);
}

void report_once(std::string_view message) {
  struct Seen {
    std::mutex mutex;
    std::unordered_set<size_t> hashes;
  };
  // Messages that hold addresses may never repeat, and must not make memory grow for ever.
  constexpr size_t kMostRemembered = 1 << 16;
  static Seen& seen = *new Seen;  // Never destroyed: cudart calls us after static destructors have run.
  {
    const std::lock_guard lock(seen.mutex);
    if (seen.hashes.size() == kMostRemembered) seen.hashes.clear();
    if (!seen.hashes.insert(std::hash<std::string_view>{}(message)).second) return;
  }
  report(message);
}

}  // namespace heddle
