#include "base/settings.h"
#include "device/cpu/cpu_device.h"
#include "device/device.h"

namespace heddle::device {
namespace {

std::vector<Device*> find_devices() {
  const std::string wanted = settings::kDevice.text();
  if (wanted != "auto" && wanted != "cpu") {
    fail(Status::NoDevice, "there is no device '{}': the choices are auto and cpu", wanted);
  }
  return {cpu::create_device().release()};
}

}  // namespace

const std::vector<Device*>& devices() {
  static const auto& all = *new std::vector<Device*>(find_devices());
  return all;
}

}  // namespace heddle::device
