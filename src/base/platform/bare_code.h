#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/platform/address_space.h"

namespace heddle::platform {

/// A shared object in executable memory, put there without the dynamic linker. So it needs none of that linker's
/// locks, which a host thread holds for as long as a library's constructor waits for the device.
class BareCode {
 public:
  /// Null if the object has relocations or writable data, if it lacks `symbol`, or if the system refuses.
  static std::unique_ptr<BareCode> map(std::string_view object, std::string_view symbol);

  void* entry() const { return entry_; }

 private:
  Reservation pages_;
  void* entry_ = nullptr;
};

}  // namespace heddle::platform
