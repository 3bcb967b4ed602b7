#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace heddle::platform {

/// Runs a tool within this process that reads a file and writes to standard output, and returns what it wrote. Both
/// are pipes, so neither a full disk nor a limit on file sizes matters. `tool` gets the path, and must not throw.
std::string run_filter(std::string_view input, const std::function<void(const std::string& path)>& tool);

}  // namespace heddle::platform
