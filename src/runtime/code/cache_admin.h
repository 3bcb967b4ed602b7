// The kernel cache as a whole, for `heddle cache`.
#pragma once

#include <cstdint>
#include <string>

namespace heddle::code {

struct CacheUsage {
  std::string path;  ///< Empty when there is no home folder to put the cache in.
  uint64_t kernels = 0;
  uint64_t indexes = 0;
  uint64_t bytes = 0;
  uint64_t limit_bytes = 0;
};

/// CacheUsage::path, without reading the folder.
std::string cache_folder();

CacheUsage cache_usage();

/// Removes the cache's own files and no others, and returns what they held. Throws if one cannot be removed.
CacheUsage clear_cache();

}  // namespace heddle::code
