#include "base/log.h"
#include "base/settings.h"
#include "commands.h"
#include "device/device.h"
#include "loader/launch.h"

namespace heddle::cli {

int run(const RunOptions& options) {
  if (!options.device.empty()) loader::set_variable(settings::kDevice.name, options.device);
  const device::Properties& device = device::devices().front()->properties();
  loader::inject_libraries(loader::library_folder());

  if (!options.quiet && !settings::kQuiet.flag()) {
    report(fmt::format("running on device {}: {}, {} thread{}, {}", device.kind, device.name, device.processors,
                       device.processors == 1 ? "" : "s", device.isa));
  }
  // Neither a nested run nor a child process says it again.
  loader::set_variable(settings::kQuiet.name, "1");
  return loader::become(options.command);
}

}  // namespace heddle::cli
