// Any bytes, read as a host file or as an image, either give text or throw Error.
#include <cstdint>

#include "base/error.h"
#include "image/digest.h"
#include "image/fatbin.h"
#include "image/host_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace heddle::image;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    Contents contents;
    for (const HostModule& module : find_modules(bytes)) {
      for (const std::string_view container : module) find_ptx(Region(container), 86, contents);
    }
    if (contents.units.empty()) find_ptx(Region(bytes), 86, contents);
    for (const Payload& payload : contents.units) {
      digest_of(payload.bytes);  // The decompressors are not instrumented, so this checks the bounds that they get.
      digest_of(UnitText(payload).view());
    }
  } catch (const heddle::Error&) {
    return 0;
  }
  return 0;
}
