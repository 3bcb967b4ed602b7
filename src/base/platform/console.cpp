#include "base/platform/console.h"

#include <unistd.h>

#include <cstdlib>
#include <string_view>

namespace heddle::platform {

Console stderr_console() {
  if (isatty(STDERR_FILENO) == 0) return Console::None;
  const char* const kind = std::getenv("TERM");
  return kind == nullptr || std::string_view(kind) == "dumb" ? Console::Plain : Console::Ansi;
}

}  // namespace heddle::platform
