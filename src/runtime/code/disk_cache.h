// A folder of entries that many processes share, with no locks. docs/cache.md describes it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "image/digest.h"
#include "runtime/code/cache_admin.h"

namespace heddle::code {

enum class EntryKind : uint8_t { Kernel, Index, Outline };

/// Thread-safe.
class DiskCache {
 public:
  /// An empty `folder` makes a cache that holds nothing.
  DiskCache(std::string folder, uint64_t limit_bytes) : folder_(std::move(folder)), limit_bytes_(limit_bytes) {}
  /// The one that HEDDLE_CACHE_DIR and HEDDLE_CACHE_SIZE describe.
  static const DiskCache& configured();

  /// Nothing if the entry is missing or damaged.
  std::optional<std::string> get(EntryKind kind, const image::Digest& key) const;
  /// A failure is reported once on stderr, and is not an error.
  void put(EntryKind kind, const image::Digest& key, std::string_view value) const;

  CacheUsage usage() const;
  CacheUsage clear() const;

 private:
  std::string path_of(EntryKind kind, const image::Digest& key) const;
  std::string ledger_path() const;
  void make_room(uint64_t blocks) const;

  std::string folder_;
  uint64_t limit_bytes_;
};

}  // namespace heddle::code
