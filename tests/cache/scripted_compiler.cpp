// The real worker around a back end that does what the kernel's name asks, so that tests can make it misbehave.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "compiler/worker/worker.h"

namespace heddle {
namespace {

/// What the process has inherited.
std::string surroundings() {
  std::string text = getsid(0) == getpid() ? "own session\n" : "";
  for (char** entry = environ; *entry != nullptr; ++entry) text += fmt::format("{}\n", *entry);
  for (const auto& file : std::filesystem::directory_iterator("/proc/self/fd")) {
    text += std::filesystem::read_symlink(file).native() + "\n";
  }
  return text;
}

/// The test counts these lines.
void count(const image::CompileRequest& request) {
  std::ofstream(request.target.switches, std::ios::app) << getpid() << '\n';
}

image::CompiledKernel finish(const image::CompileRequest& request) {
  const std::string& name = request.source.kernel.name;
  count(request);
  if (name == "killed") raise(SIGKILL);
  if (name == "aborts") {
    std::fputs("LLVM ERROR: cannot select\n", stderr);
    std::abort();
  }
  if (name == "hangs") pause();
  if (name == "surroundings") return {.object = surroundings()};
  return {.info = {.variables = {{0, "v"}}, .local_bytes = 24}, .object = request.source.units.at(0).back().text};
}

image::Lowered lower(const image::CompileRequest& request) {
  if (request.source.kernel.name == "unsupported") {
    count(request);
    fail(Status::NotSupported, "PTX line 4: no such instruction");
  }
  image::Outline outline;
  if (request.source.kernel.name == "selects") outline.selectors = {{{0, 4}, true}, {{4, 1}, false}};
  return {[outline] { return outline; }, finish};
}

}  // namespace
}  // namespace heddle

int main(int argc, char** argv) { return heddle::worker::run(argc, argv, heddle::lower); }
