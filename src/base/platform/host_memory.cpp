#include "base/platform/host_memory.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <vector>

#include "base/error.h"
#include "base/platform/address_space.h"
#include "base/platform/descriptor.h"

namespace heddle::platform {
namespace {

/// Works on every kernel: it reads a byte of each page for us, and says so if it cannot.
bool can_copy_to_pipe(uint64_t first_page, uint64_t end) {
  int ends[2] = {-1, -1};
  if (pipe2(ends, O_CLOEXEC) != 0) fail(Status::OperatingSystem, "cannot check an image: no more files can be opened");
  const Descriptor out(ends[0]);
  const Descriptor in(ends[1]);
  for (uint64_t page = first_page; page < end; page += kPageBytes) {
    char byte = 0;
    // Not write(), which a sanitiser in the host would check.
    if (syscall(SYS_write, in.number(), page, 1) != 1 || read(out.number(), &byte, 1) != 1) return false;
  }
  return true;
}

}  // namespace

bool can_read(const void* address, uint64_t bytes) {
  if (bytes == 0) return true;
  const auto begin = reinterpret_cast<uint64_t>(address);
  if (bytes > UINT64_MAX - begin) return false;
  const uint64_t first_page = round_down(begin, kPageBytes);
  return madvise(reinterpret_cast<void*>(first_page), begin + bytes - first_page, MADV_POPULATE_READ) == 0 ||
         can_copy_to_pipe(first_page, begin + bytes);
}

void release_file_pages(std::string_view bytes) {
  constexpr uint64_t kWorthwhileBytes = 256 << 10;
  constexpr uint64_t kBackedByFile = uint64_t{1} << 61;
  if (bytes.size() < kWorthwhileBytes) return;
  const uint64_t begin = round_up(reinterpret_cast<uint64_t>(bytes.data()), kPageBytes);
  const uint64_t end = round_down(reinterpret_cast<uint64_t>(bytes.data()) + bytes.size(), kPageBytes);
  std::vector<uint64_t> pages((end - begin) / kPageBytes);
  const auto wanted = static_cast<ssize_t>(pages.size() * sizeof pages[0]);
  const Descriptor map(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
  if (pread(map.number(), pages.data(), wanted, begin / kPageBytes * sizeof pages[0]) == wanted &&
      std::ranges::all_of(pages, [](uint64_t page) { return (page & kBackedByFile) != 0; })) {
    madvise(reinterpret_cast<void*>(begin), end - begin, MADV_DONTNEED);
  }
}

std::string file_holding(const void* address) {
  Dl_info info{};
  link_map* object = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) return {};
  if (object->l_name[0] != '\0') return object->l_name;
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self/exe", error);
}

}  // namespace heddle::platform
