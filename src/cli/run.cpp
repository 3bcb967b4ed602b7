#include "base/log.h"
#include "base/platform/disk.h"
#include "base/settings.h"
#include "commands.h"
#include "device/device.h"
#include "loader/launch.h"
#include "runtime/code/cache_admin.h"

namespace heddle::cli {
namespace {

/// PyTorch and CuPy keep what NVRTC gave them, as machine code. Theirs from a GPU would not run here, and our PTX must
/// not stand in for it there, so the user's own folders are never used.
void separate_run_time_caches() {
  const std::string cache = code::cache_folder();
  try {
    if (cache.empty()) fail(Status::FileNotFound, "there is no cache folder");
    platform::make_private_folders(cache + "/pytorch");
    loader::set_variable("PYTORCH_KERNEL_CACHE_PATH", cache + "/pytorch");
    loader::set_variable("CUPY_CACHE_DIR", cache + "/cupy");
  } catch (const Error&) {
    loader::set_variable("USE_PYTORCH_KERNEL_CACHE", "0");
    loader::set_variable("CUPY_CACHE_IN_MEMORY", "1");
  }
}

}  // namespace

int run(const RunOptions& options) {
  if (!options.device.empty()) loader::set_variable(settings::kDevice.name, options.device);
  const device::Properties& device = device::devices().front()->properties();
  const bool nested = loader::libraries_are_injected();
  loader::inject_libraries(loader::library_folder());
  separate_run_time_caches();

  if (options.quiet) loader::set_variable(settings::kQuiet.name, "1");
  if (!nested && !options.quiet && !settings::kQuiet.flag()) {
    report(fmt::format("running on device {}: {}, {} thread{}, {}", device.kind, device.name, device.processors,
                       device.processors == 1 ? "" : "s", device.isa));
  }
  return loader::become(options.command);
}

}  // namespace heddle::cli
