#include "base/platform/filter.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <thread>

#include "base/error.h"
#include "base/platform/descriptor.h"

namespace heddle::platform {
namespace {

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
      fail(Status::OperatingSystem, "cannot make a pipe: {}", std::strerror(errno));
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }

  std::string drain() const {
    std::string bytes;
    std::array<char, 1 << 16> buffer;
    for (ssize_t count = 0; (count = read(reader.number(), buffer.data(), buffer.size())) != 0;) {
      if (count > 0) bytes.append(buffer.data(), count);
      if (count < 0 && errno != EINTR) break;
    }
    return bytes;
  }

  Descriptor reader;
  Descriptor writer;
};

}  // namespace

std::string run_filter(std::string_view input, const std::function<void(const std::string& path)>& tool) {
  Pipe in;
  Pipe out;
  std::string output;
  std::thread collector([&] { output = out.drain(); });
  std::thread feeder([&] {
    while (!input.empty()) {
      const ssize_t count = write(in.writer.number(), input.data(), input.size());
      if (count < 0 && errno != EINTR) break;
      if (count > 0) input.remove_prefix(count);
    }
    in.writer = Descriptor();
  });

  const Descriptor saved(dup(STDOUT_FILENO));
  dup2(out.writer.number(), STDOUT_FILENO);
  tool(fmt::format("/proc/self/fd/{}", in.reader.number()));
  saved ? dup2(saved.number(), STDOUT_FILENO) : close(STDOUT_FILENO);
  out.writer = Descriptor();

  in.drain();  // A tool that failed early has left the feeder waiting.
  feeder.join();
  collector.join();
  return output;
}

}  // namespace heddle::platform
