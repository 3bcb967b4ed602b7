// What passes between the runtime and a compiler process. The runtime sends a serialised Question. The compiler
// answers with an empty message at once, to show that it has begun, and later with a CompileReply.
#pragma once

#include <functional>
#include <string>

#include "base/error.h"
#include "image/kernel.h"

namespace heddle::image {

inline constexpr const char* kCompilerName = "heddle-compiler";
/// The compiler's first argument when the runtime starts it.
inline constexpr const char* kServeOption = "--serve";
/// A section of the compiler's file that holds the path of its LLVM library.
#define HEDDLE_LLVM_PATH_SECTION ".heddle.llvm"

enum class Stage : uint8_t {
  Outline,  ///< Quick. The compiler keeps the lowered kernel, in case the next question is about the same one.
  Object,
};

struct Question {
  Stage stage = Stage::Object;
  CompileRequest request;
};

/// A back end's work, half done. It depends on the request's source and target alone.
struct Lowered {
  std::function<Outline()> outline;
  std::function<CompiledKernel(const CompileRequest&)> finish;  ///< The last call.
};

struct CompileReply {
  Status status = Status::Success;
  std::string message;
  Outline outline;  ///< Only the one that was asked for is filled in.
  CompiledKernel kernel;
};

/// The error's message, headed by the kernel's name unless the compiler has put that there.
inline std::string about_kernel(const std::string& kernel, const Error& error) {
  const std::string heading = "kernel " + kernel + ": ";
  return std::string_view(error.what()).starts_with(heading) ? error.what() : heading + error.what();
}

}  // namespace heddle::image
