#include "commands.h"
#include "device/device.h"
#include "loader/launch.h"
#include "output.h"

namespace heddle::cli {
namespace {

void print_as_json(const std::vector<device::Device*>& devices) {
  Json list = Json::array();
  for (const device::Device* each : devices) {
    const device::Properties& device = each->properties();
    list.push_back({{"index", list.size()},
                    {"kind", device.kind},
                    {"name", device.name},
                    {"isa", device.isa},
                    {"multiprocessors", device.processors},
                    {"memory_bytes", device.memory_bytes}});
  }
  print_json({{"version", HEDDLE_VERSION}, {"libraries", loader::library_folder()}, {"devices", list}});
}

void print_as_text(const std::vector<device::Device*>& devices) {
  fmt::print("Heddle {}, with its libraries in {}\n", HEDDLE_VERSION, loader::library_folder());
  for (size_t index = 0; index < devices.size(); ++index) {
    const device::Properties& device = devices[index]->properties();
    fmt::print("\nDevice {}: {}\n", index, device.name);
    fmt::print("  Kind             {}\n", device.kind);
    fmt::print("  Instruction set  {}\n", device.isa);
    fmt::print("  Multiprocessors  {}\n", device.processors);
    fmt::print("  Memory           {:.1f} GiB\n", static_cast<double>(device.memory_bytes) / (1 << 30));
  }
}

}  // namespace

int info(const InfoOptions& options) {
  (options.json ? print_as_json : print_as_text)(device::devices());
  return 0;
}

}  // namespace heddle::cli
