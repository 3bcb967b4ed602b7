#include "runtime/code/compiler_process.h"

#include <algorithm>
#include <cstdio>

#include "image/serial.h"
#include "runtime/code/compiler_file.h"

namespace heddle::code {
namespace {

std::string last_words(std::string output) {
  constexpr size_t kMostBytes = 1000;
  output.erase(output.find_last_not_of('\n') + 1);
  if (output.empty()) return "it was killed, perhaps for lack of memory";
  if (output.size() > kMostBytes) output.erase(0, output.size() - kMostBytes);
  std::ranges::replace(output, '\n', ' ');
  return output;
}

}  // namespace

image::CompileReply CompilerProcess::ask(image::Stage stage, const image::CompileRequest& request) {
  const std::string message = image::serialize(stage, request);
  // A process that died while it was idle says nothing about this kernel.
  if (!process_ || !hand_over(message)) {
    try {
      process_.emplace(compiler_file().path, image::kServeOption);
    } catch (const Error& error) {
      fail(Status::JitCompilerNotFound, "{}", error.what());
    }
    if (!hand_over(message)) fail(Status::JitCompilerNotFound, "{} does not start: {}", compiler_file().path, bury());
  }
  const std::optional<std::string> answer = process_->channel().receive();
  if (!answer) fail(Status::Unknown, "the compiler stopped: {}", bury());
  const std::string output = process_->take_output();
  std::fwrite(output.data(), 1, output.size(), stderr);
  auto reply = image::deserialize<image::CompileReply>(*answer);
  if (reply.status != Status::Success) throw Error(reply.status, reply.message);
  return reply;
}

bool CompilerProcess::hand_over(std::string_view message) {
  return process_->channel().send(message) && process_->channel().receive();
}

std::string CompilerProcess::bury() {
  std::string words = last_words(process_->take_output());
  process_.reset();
  return words;
}

}  // namespace heddle::code
