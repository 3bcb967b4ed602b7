#include "base/platform/plugin.h"

#include <dlfcn.h>

#include <string>

#include "base/error.h"
#include "base/platform/host_memory.h"

namespace heddle::platform {

void* load_plugin(std::string_view file, const char* symbol) {
  std::string path = file_holding(reinterpret_cast<const void*>(&load_plugin));
  path.replace(path.rfind('/') + 1, std::string::npos, file);
  void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const address = handle != nullptr ? dlsym(handle, symbol) : nullptr;
  if (address == nullptr) fail(Status::OperatingSystem, "cannot load a part of Heddle: {}", dlerror());
  return address;
}

}  // namespace heddle::platform
