#include "base/platform/memory_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/error.h"

namespace heddle::platform {

MemoryFile::MemoryFile(const char* name, std::string_view bytes) : file_(memfd_create(name, MFD_CLOEXEC)) {
  if (!file_ || !file_.write(bytes)) {
    fail(Status::OperatingSystem, "cannot hold {} in memory: {}", name, std::strerror(errno));
  }
}

std::string MemoryFile::path() const { return fmt::format("/proc/self/fd/{}", file_.number()); }

std::string MemoryFile::capture_stdout(const std::function<void()>& write) {
  const MemoryFile output("standard output", "");
  const int file = output.file_.number();
  const Descriptor saved(dup(STDOUT_FILENO));
  dup2(file, STDOUT_FILENO);
  write();
  saved ? dup2(saved.number(), STDOUT_FILENO) : close(STDOUT_FILENO);

  std::string bytes(lseek(file, 0, SEEK_CUR), '\0');
  if (pread(file, bytes.data(), bytes.size(), 0) != static_cast<ssize_t>(bytes.size())) {
    fail(Status::OperatingSystem, "cannot read back standard output: {}", std::strerror(errno));
  }
  return bytes;
}

}  // namespace heddle::platform
