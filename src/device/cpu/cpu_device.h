#pragma once

#include <memory>

#include "device/device.h"

namespace heddle::device::cpu {

/// The host's processor as a device. Once it has been given work, it must never be destroyed. Throws if the processor
/// or the settings will not do.
std::unique_ptr<Device> create_device();

}  // namespace heddle::device::cpu
