// Stands before NVIDIA's NVRTC, so that what a program compiles at run time reaches the driver as PTX.

#include <fmt/core.h>

#include <new>
#include <string>
#include <vector>

#include "base/log.h"
#include "base/platform/shared_library.h"
#include "loader/displaced.h"

#define HEDDLE_EXPORT extern "C" __attribute__((visibility("default")))

using namespace heddle;

namespace {

// Values of nvrtcResult.
constexpr int kOutOfMemory = 1;
constexpr int kInternalError = 11;

constexpr const char* kNoLibrary = "NVIDIA's " HEDDLE_SONAME
                                   " was not found. Heddle compiles CUDA C++ with it: install it where the program "
                                   "would find it without Heddle, and start the program with `heddle run`";

/// Exported by no NVRTC but ours.
constexpr const char* kOwnSymbol = "__nvrtcHeddleWrapper";

void* open_real_library() {
  void* const library = platform::open_library(std::string(loader::kDisplacedPrefix) + HEDDLE_SONAME);
  if (library == nullptr || platform::find_symbol(library, kOwnSymbol) != nullptr) return nullptr;
  void* const version = platform::find_symbol(library, "nvrtcVersion");
  int major = 0;
  int minor = 0;
  if (version == nullptr || reinterpret_cast<int (*)(int*, int*)>(version)(&major, &minor) != 0) return nullptr;
  // NVRTC opens this by name, perhaps counting on the search path of whoever loaded it, which we do not share.
  platform::open_library(
      fmt::format("{}libnvrtc-builtins.so.{}.{}", platform::folder_of_library(version), major, minor));
  return library;
}

void* const kReal = open_real_library();

template <typename Function>
Function* real_or(const char* name, Function* fallback) {
  void* const symbol = kReal != nullptr ? platform::find_symbol(kReal, name) : nullptr;
  return symbol != nullptr ? reinterpret_cast<Function*>(symbol) : fallback;
}

int report_missing(const char* name) noexcept {
  try {
    report_once(kReal != nullptr ? fmt::format("NVIDIA's {} has no {}", HEDDLE_SONAME, name) : kNoLibrary);
    return kInternalError;
  } catch (const std::bad_alloc&) {
    return kOutOfMemory;
  }
}

/// Turns sm_NN into compute_NN, in `-arch=sm_NN` or in the word that follows a bare `-arch`.
std::string ask_for_ptx(std::string option, std::string_view previous) {
  const auto names_target = [](std::string_view word) {
    word.remove_prefix(std::min(word.find_first_not_of(' '), word.size()));
    word = word.substr(0, word.find_first_of("= "));
    return word == "-arch" || word == "--gpu-architecture";
  };
  const size_t found = option.find("sm_");
  if (found != std::string::npos && (names_target(option) || (found == 0 && names_target(previous)))) {
    option.replace(found, 2, "compute");
  }
  return option;
}

}  // namespace

HEDDLE_EXPORT const char heddle_marker asm("__nvrtcHeddleWrapper") = 0;

// A jump leaves every argument where the caller put it, whatever the signature.
#define HEDDLE_FORWARD(ours, theirs)                                                                           \
  extern "C" {                                                                                                 \
  __attribute__((used)) int (*target_of_##ours)() = real_or(#theirs, +[] { return report_missing(#theirs); }); \
  }                                                                                                            \
  asm(".pushsection .text\n.globl " #ours "\n.type " #ours ",@function\n" #ours ":\njmp *target_of_" #ours     \
      "(%rip)\n.popsection");
#include "api/nvrtc/forwarded.def"
#undef HEDDLE_FORWARD

HEDDLE_EXPORT const char* nvrtcGetErrorString(int result) {
  return real_or("nvrtcGetErrorString", +[](int) { return kNoLibrary; })(result);
}

HEDDLE_EXPORT int nvrtcCompileProgram(void* program, int count, const char* const* options) {
  auto* const compile = real_or<decltype(nvrtcCompileProgram)>("nvrtcCompileProgram", nullptr);
  if (compile == nullptr) return report_missing("nvrtcCompileProgram");
  if (count <= 0 || options == nullptr) return compile(program, count, options);
  try {
    std::vector<std::string> texts(count);
    std::vector<const char*> pointers(count);
    for (int i = 0; i < count; ++i) {
      if (options[i] == nullptr) continue;
      texts[i] = ask_for_ptx(options[i], i > 0 ? texts[i - 1] : "");
      pointers[i] = texts[i].c_str();
    }
    return compile(program, count, pointers.data());
  } catch (const std::bad_alloc&) {
    return kOutOfMemory;
  }
}
