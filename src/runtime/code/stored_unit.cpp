#include "runtime/code/stored_unit.h"

#include <algorithm>
#include <list>
#include <mutex>

#include "base/platform/host_memory.h"
#include "compiler/ptx/parser.h"
#include "image/serial.h"
#include "runtime/code/compiler_file.h"
#include "runtime/code/disk_cache.h"

namespace heddle::code {
namespace {

using TextPointer = std::shared_ptr<const image::UnitText>;

class RecentTexts {
 public:
  TextPointer find(const image::Digest& digest) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(entries_, digest, &Entry::digest);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return found->text;
  }

  /// The newest stays, whatever its size.
  void add(const image::Digest& digest, const TextPointer& text) {
    constexpr uint64_t kMostBytes = 40 << 20;
    constexpr size_t kMostEntries = 64;
    const std::lock_guard lock(mutex_);
    bytes_ += text->view().size();
    while (!entries_.empty() && (bytes_ > kMostBytes || entries_.size() >= kMostEntries)) {
      bytes_ -= entries_.back().text->view().size();
      entries_.pop_back();
    }
    entries_.push_front({digest, text});
  }

 private:
  struct Entry {
    image::Digest digest;
    TextPointer text;
  };
  std::mutex mutex_;
  std::list<Entry> entries_;
  uint64_t bytes_ = 0;
};

}  // namespace

StoredUnit::StoredUnit(const image::Payload& payload, bool preserved) : payload_(payload) {
  if (!preserved) {
    copy_ = std::make_unique<const std::string>(payload.bytes);
    payload_.bytes = *copy_;
  }
  digest_ = image::digest_of(
      image::serialize(image::digest_of(payload_.bytes), payload.compression, payload.unpacked_bytes, payload.bare));
  if (preserved) platform::release_file_pages(payload_.bytes);
}

TextPointer StoredUnit::text() const {
  if (payload_.compression == image::Compression::None) return std::make_shared<const image::UnitText>(payload_);
  static RecentTexts& recent = *new RecentTexts;
  TextPointer text = recent.find(digest_);
  if (text) return text;
  text = std::make_shared<const image::UnitText>(payload_);
  recent.add(digest_, text);
  if (!copy_) platform::release_file_pages(payload_.bytes);
  return text;
}

image::UnitIndex StoredUnit::index() const {
  // The compiler holds the indexer too, so its build stands for the index's format.
  const image::Digest key = image::digest_of(image::serialize(digest_, compiler_file().build));
  if (const std::optional<std::string> entry = DiskCache::configured().get(EntryKind::Index, key)) {
    return image::deserialize<image::UnitIndex>(*entry);
  }
  const TextPointer unpacked = text();
  if (payload_.bare && unpacked->view().size() <= kMostCheckedBytes) {
    const image::SourcePiece whole{.text = std::string(unpacked->view())};
    ptx::parse({&whole, 1});
  }
  image::UnitIndex index = image::index_unit(unpacked->view());
  DiskCache::configured().put(EntryKind::Index, key, image::serialize(index));
  return index;
}

}  // namespace heddle::code
