#pragma once

#include <string>
#include <string_view>

#include "base/platform/descriptor.h"

namespace heddle::platform {

/// Bytes that can be opened by a path, with no disk involved.
class MemoryFile {
 public:
  /// `name` is only a label. Throws OperatingSystem.
  MemoryFile(const char* name, std::string_view bytes);
  std::string path() const;

 private:
  Descriptor file_;
};

}  // namespace heddle::platform
