#pragma once

#include <cstdint>

namespace heddle::platform {

enum class Console : uint8_t {
  None,   ///< A file or a pipe.
  Plain,  ///< A terminal that cannot move its cursor.
  Ansi,
};

Console stderr_console();

}  // namespace heddle::platform
