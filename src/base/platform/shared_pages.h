#pragma once

#include <cstdint>

#include "base/platform/descriptor.h"

namespace heddle::platform {

/// Memory with no address of its own, which can be mapped many times and in many processes.
class SharedPages {
 public:
  /// Throws OutOfMemory.
  static SharedPages create(uint64_t bytes);
  /// From a result of share(), which the caller keeps. Throws InvalidValue for any other descriptor.
  static SharedPages open(int descriptor);

  uint64_t bytes() const { return bytes_; }
  /// A new descriptor, which the caller closes. Throws OperatingSystem.
  int share() const;
  /// Replaces pages of a Reservation with the first `bytes` of these, closed. Throws OutOfMemory.
  void map(uint64_t address, uint64_t bytes) const;

 private:
  SharedPages(Descriptor file, uint64_t bytes) : file_(std::move(file)), bytes_(bytes) {}

  Descriptor file_;
  uint64_t bytes_;
};

}  // namespace heddle::platform
