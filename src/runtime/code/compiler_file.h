#pragma once

#include <string>

#include "image/digest.h"

namespace heddle::code {

struct CompilerFile {
  std::string path;
  /// Changes with every build of the compiler or of its LLVM. It is found without running either.
  image::Digest build;
};

/// HEDDLE_COMPILER, or else the `heddle-compiler` of this installation. The file may be missing.
const CompilerFile& compiler_file();

}  // namespace heddle::code
