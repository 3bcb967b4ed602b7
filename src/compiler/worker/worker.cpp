#include "compiler/worker/worker.h"

#include <cstdio>
#include <new>

#include "base/log.h"
#include "base/platform/server_process.h"
#include "compiler/worker/tool.h"
#include "image/protocol.h"
#include "image/serial.h"

namespace heddle::worker {
namespace {

image::CompileReply answer(std::string_view request, Compiler compile) {
  try {
    return {.kernel = compile(image::deserialize<image::CompileRequest>(request))};
  } catch (const Error& error) {
    return {error.status(), error.what()};
  } catch (const std::bad_alloc&) {
    return {Status::OutOfMemory, "the compiler ran out of memory"};
  }
}

void serve(platform::Channel& host, Compiler compile) {
  while (const std::optional<std::string> request = host.receive()) {
    host.send({});
    const image::CompileReply reply = answer(*request, compile);
    std::fflush(nullptr);
    host.send(image::serialize(reply));
  }
}

}  // namespace

int run(int argc, char** argv, Compiler compile) {
  if (argc == 3 && std::string_view(argv[1]) == image::kServeOption) {
    platform::Channel host = platform::connect_to_host(argv[2]);
    serve(host, compile);
    return 0;
  }
  try {
    return run_tool(argc, argv, compile);
  } catch (const Error& error) {
    report(error.what());
    return 1;
  }
}

}  // namespace heddle::worker
