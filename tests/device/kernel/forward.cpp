// A kernel object whose body is the function named by its first parameter, so that tests need no compiler.
#include "image/cpu_abi.h"

using heddle::image::BlockResult;
using heddle::image::CpuBlock;

/// A test changes the last character in the file, to tell copies of this object apart.
static const volatile char kLabel[] = "object label 0";

extern "C" __attribute__((visibility("default"))) BlockResult heddle_kernel(CpuBlock* block) {
  using Body = BlockResult (*)(CpuBlock*, char);
  return (*static_cast<const Body*>(block->parameters))(block, kLabel[sizeof kLabel - 2]);
}
