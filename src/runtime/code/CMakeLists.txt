# The parser, which has no LLVM in it, lets a load refuse malformed PTX without starting a compiler.
heddle_room(code USES heddle_image PRIVATE heddle_ptx)
