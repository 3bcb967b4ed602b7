// Any text either parses or throws Error. Text that parses and links must also give kernels that parse.
#include <cstdint>

#include "base/error.h"
#include "compiler/ptx/parser.h"
#include "image/module.h"
#include "image/serial.h"

namespace {

template <typename Body>
bool succeeds(const Body& body) {
  try {
    body();
    return true;
  } catch (const heddle::Error&) {
    return false;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace heddle;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const image::SourcePiece whole{1, std::string(text)};
  const bool parses = succeeds([&] { ptx::parse({&whole, 1}); });
  succeeds([&] {
    const image::Module module({image::deserialize<image::UnitIndex>(image::serialize(image::index_unit(text)))});
    for (uint32_t i = 0; i < module.kernels().size(); ++i) {
      module.source_digest(i);
      const image::KernelSource source = module.source(i, [&](uint32_t) { return text; });
      if (!succeeds([&] { ptx::parse(source.units[0]); }) && parses) __builtin_trap();
    }
  });
  return 0;
}
