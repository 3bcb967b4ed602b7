#include "compiler/cpu/compile.h"
#include "compiler/worker/worker.h"
#include "image/protocol.h"

// The runtime reads this from our file, to make LLVM's build part of the cache key without starting us.
[[gnu::used, gnu::retain, gnu::section(HEDDLE_LLVM_PATH_SECTION)]] static const char kLlvmPath[] = HEDDLE_LLVM_PATH;

int main(int argc, char** argv) { return heddle::worker::run(argc, argv, heddle::cpu::lower); }
