#include "base/platform/address_space.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <fstream>

namespace heddle::platform {
namespace {

constexpr int kReserveFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

void* pointer(uint64_t address) { return reinterpret_cast<void*>(address); }

}  // namespace

Reservation::Reservation(uint64_t bytes, uint64_t wanted) {
  void* const begin = mmap(pointer(wanted), bytes, PROT_NONE, kReserveFlags, -1, 0);
  if (begin == MAP_FAILED) return;
  begin_ = reinterpret_cast<uint64_t>(begin);
  bytes_ = bytes;
}

Reservation::~Reservation() {
  if (bytes_ != 0) munmap(pointer(begin_), bytes_);
}

bool open_pages(uint64_t address, uint64_t bytes) {
  return mprotect(pointer(address), bytes, PROT_READ | PROT_WRITE) == 0;
}

bool open_pages_to_read(uint64_t address, uint64_t bytes) { return mprotect(pointer(address), bytes, PROT_READ) == 0; }

void close_pages(uint64_t address, uint64_t bytes) { mprotect(pointer(address), bytes, PROT_NONE); }

void discard_pages(uint64_t address, uint64_t bytes) { madvise(pointer(address), bytes, MADV_DONTNEED); }

void reset_pages(uint64_t address, uint64_t bytes) {
  // A fresh mapping merges with its neighbours, where one that was only closed might keep its entry in the OS's table.
  if (mmap(pointer(address), bytes, PROT_NONE, kReserveFlags | MAP_FIXED, -1, 0) != MAP_FAILED) return;
  discard_pages(address, bytes);
  close_pages(address, bytes);
}

void prefer_huge_pages(uint64_t address, uint64_t bytes) { madvise(pointer(address), bytes, MADV_HUGEPAGE); }

uint64_t mapping_limit() {
  constexpr uint64_t kLinuxDefault = 65530;
  uint64_t limit = 0;
  return std::ifstream("/proc/sys/vm/max_map_count") >> limit ? limit : kLinuxDefault;
}

uint64_t address_space_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

}  // namespace heddle::platform
