#include "base/settings.h"
#include "commands.h"
#include "output.h"
#include "runtime/code/cache_admin.h"

namespace heddle::cli {
namespace {

double mebibytes(uint64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

}  // namespace

int cache(const CacheOptions& options) {
  const bool clear = options.action == "clear";
  const code::CacheUsage usage = clear ? code::clear_cache() : code::cache_usage();
  if (options.json) {
    print_json({{"path", usage.path},
                {"kernels", usage.kernels},
                {"indexes", usage.indexes},
                {"bytes", usage.bytes},
                {"limit_bytes", usage.limit_bytes}});
  } else if (usage.path.empty()) {
    fmt::print("There is no cache, as there is no home folder. Set {} to have one.\n", settings::kCacheDir.name);
  } else if (clear) {
    fmt::print("Removed {} ({:.1f} MiB) from {}\n", counted(usage.kernels, "kernel"), mebibytes(usage.bytes),
               usage.path);
  } else {
    fmt::print("Folder          {}\n", usage.path);
    fmt::print("Kernels         {}\n", usage.kernels);
    fmt::print("Module indexes  {}\n", usage.indexes);
    fmt::print("Size            {:.1f} of {:.0f} MiB\n", mebibytes(usage.bytes), mebibytes(usage.limit_bytes));
  }
  return 0;
}

}  // namespace heddle::cli
