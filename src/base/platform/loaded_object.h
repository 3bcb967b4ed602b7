#pragma once

#include <string_view>

namespace heddle::platform {

/// A shared object loaded from memory. It holds no file descriptor, and may be destroyed on any thread.
class LoadedObject {
 public:
  /// `name` is for messages. Throws InvalidImage or OperatingSystem.
  LoadedObject(std::string_view name, std::string_view bytes);
  LoadedObject(const LoadedObject&) = delete;
  LoadedObject& operator=(const LoadedObject&) = delete;
  ~LoadedObject();

  /// Null if there is none.
  void* symbol(const char* name) const;

 private:
  void* handle_ = nullptr;
};

}  // namespace heddle::platform
