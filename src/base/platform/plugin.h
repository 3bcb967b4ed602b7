#pragma once

#include <string_view>

namespace heddle::platform {

/// Loads the library `file` that lies beside the one holding this code, for good, and returns the address of its
/// `symbol`. Throws OperatingSystem.
void* load_plugin(std::string_view file, const char* symbol);

}  // namespace heddle::platform
