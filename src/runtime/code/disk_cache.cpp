#include "runtime/code/disk_cache.h"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "base/platform/disk.h"
#include "base/settings.h"
#include "image/serial.h"

namespace heddle::code {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kBlockBytes = 4096;
constexpr size_t kKeyDigits = 32;
constexpr size_t kShardDigits = 2;
constexpr std::string_view kKernelSuffix = ".heddle-kernel";
constexpr std::string_view kIndexSuffix = ".heddle-index";
constexpr std::string_view kOutlineSuffix = ".heddle-outline";
/// In the order of EntryKind.
constexpr std::string_view kSuffixes[] = {kKernelSuffix, kIndexSuffix, kOutlineSuffix};

uint64_t blocks_of(uint64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes; }

/// Ends each entry. It covers the key too, so an entry under the wrong name is damaged.
std::string seal(const image::Digest& key, std::string_view value) {
  return image::serialize(key, image::digest_of(value));
}

bool is_hex(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

struct File {
  std::string path;
  uint64_t bytes;
  fs::file_time_type used;
};

/// An entry, or the temporary file of one.
bool is_ours(std::string_view name) {
  if (!is_hex(name.substr(0, kKeyDigits), kKeyDigits)) return false;
  name.remove_prefix(kKeyDigits);
  if (name.ends_with(".tmp")) name = name.substr(0, name.find('.', 1));
  return std::ranges::count(kSuffixes, name) != 0;
}

/// Other processes change the folder meanwhile, so what cannot be read is left out. Links are not followed.
template <typename Visitor>
void for_each_in(const fs::path& folder, const Visitor& visit) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    if (!entry->is_symlink(ignored)) visit(*entry);
  }
}

std::vector<fs::path> list_shards(const std::string& folder) {
  std::vector<fs::path> shards;
  for_each_in(folder, [&](const fs::directory_entry& entry) {
    std::error_code error;
    if (is_hex(entry.path().filename().native(), kShardDigits) && entry.is_directory(error)) shards.push_back(entry);
  });
  return shards;
}

std::vector<File> list_files(const std::string& folder) {
  std::vector<File> files;
  for (const fs::path& shard : list_shards(folder)) {
    for_each_in(shard, [&](const fs::directory_entry& entry) {
      if (!is_ours(entry.path().filename().native())) return;
      std::error_code error;
      const fs::file_time_type used = entry.last_write_time(error);
      const uint64_t bytes = entry.file_size(error);
      if (!error) files.push_back({entry.path(), bytes, used});
    });
  }
  return files;
}

void count(const File& file, CacheUsage& usage) {
  usage.kernels += file.path.ends_with(kKernelSuffix) ? 1 : 0;
  usage.indexes += file.path.ends_with(kIndexSuffix) ? 1 : 0;
  usage.bytes += file.bytes;
}

std::string configured_folder() {
  std::error_code error;
  if (const std::string given = settings::kCacheDir.text(); !given.empty()) return fs::absolute(given, error);
  const std::string caches = platform::user_cache_folder();
  return caches.empty() ? caches : caches + "/heddle";
}

}  // namespace

const DiskCache& DiskCache::configured() {
  static const DiskCache& cache = *new DiskCache(configured_folder(), settings::kCacheSize.number());
  return cache;
}

std::string DiskCache::path_of(EntryKind kind, const image::Digest& key) const {
  const std::string name = image::to_hex(key);
  return fmt::format("{}/{}/{}{}", folder_, name.substr(0, kShardDigits), name, kSuffixes[static_cast<size_t>(kind)]);
}

std::string DiskCache::ledger_path() const { return folder_ + "/heddle-ledger"; }

std::optional<std::string> DiskCache::get(EntryKind kind, const image::Digest& key) const {
  if (folder_.empty()) return std::nullopt;
  const std::string path = path_of(kind, key);
  std::optional<std::string> entry = platform::read_regular_file(path);
  constexpr size_t kSealBytes = 2 * sizeof key;
  if (!entry || entry->size() < kSealBytes) return std::nullopt;
  const std::string_view value(entry->data(), entry->size() - kSealBytes);
  if (!entry->ends_with(seal(key, value))) return std::nullopt;
  entry->resize(value.size());
  platform::touch_file(path);
  return entry;
}

void DiskCache::put(EntryKind kind, const image::Digest& key, std::string_view value) const {
  const std::string entry = std::string(value) + seal(key, value);
  if (folder_.empty() || blocks_of(entry.size()) > limit_bytes_ / kBlockBytes) return;
  try {
    const std::string path = path_of(kind, key);
    platform::make_private_folders(path.substr(0, path.rfind('/')));
    make_room(blocks_of(entry.size()));
    platform::replace_file(path, entry);
  } catch (const Error& error) {
    static std::atomic_flag reported;
    if (reported.test_and_set()) return;
    report(fmt::format("the kernel cache cannot be written, so the next run will compile again ({}). Set {} to move it",
                       error.what(), settings::kCacheDir.name));
  }
}

// The ledger's length is the number of blocks in use. Appending is atomic, so processes need no lock to add to it, and
// the folder is read only when the ledger is new or says that the cache is full.
void DiskCache::make_room(uint64_t blocks) const {
  const uint64_t limit = limit_bytes_ / kBlockBytes;
  const uint64_t claimed = platform::grow_file(ledger_path(), blocks);
  if (claimed <= limit && claimed != blocks) return;

  std::vector<File> files = list_files(folder_);
  uint64_t total = blocks;
  for (const File& file : files) total += blocks_of(file.bytes);
  std::error_code error;
  if (total > limit) {
    std::sort(files.begin(), files.end(), [](const File& a, const File& b) { return a.used < b.used; });
    for (const File& file : files) {
      if (total <= limit - limit / 8) break;  // With room to spare, so that the next write need not look again.
      fs::remove(file.path, error);
      if (!error) total -= blocks_of(file.bytes);
    }
  }
  const uint64_t claimed_since = std::max(platform::grow_file(ledger_path(), 0), claimed) - claimed;
  platform::replace_file(ledger_path(), std::string(total + claimed_since, '\0'));
}

CacheUsage DiskCache::usage() const {
  CacheUsage usage{.path = folder_, .limit_bytes = limit_bytes_};
  for (const File& file : list_files(folder_)) count(file, usage);
  return usage;
}

CacheUsage DiskCache::clear() const {
  CacheUsage removed{.path = folder_, .limit_bytes = limit_bytes_};
  if (folder_.empty()) return removed;
  std::error_code error;
  for (const File& file : list_files(folder_)) {
    if (fs::remove(file.path, error)) count(file, removed);
    if (error) fail(Status::OperatingSystem, "cannot remove {}: {}", file.path, error.message());
    fs::remove(fs::path(file.path).parent_path(), error);  // Fails unless it is now empty.
  }
  fs::remove(ledger_path(), error);
  return removed;
}

std::string cache_folder() { return configured_folder(); }
CacheUsage cache_usage() { return DiskCache::configured().usage(); }
CacheUsage clear_cache() { return DiskCache::configured().clear(); }

}  // namespace heddle::code
