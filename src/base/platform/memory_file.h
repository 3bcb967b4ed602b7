#pragma once

#include <functional>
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

  /// What `write`, which must not throw, sends to the process's standard output.
  static std::string capture_stdout(const std::function<void()>& write);

 private:
  Descriptor file_;
};

}  // namespace heddle::platform
