find_package(LLD REQUIRED CONFIG HINTS ${LLVM_INSTALL_PREFIX}/lib/cmake/lld)
heddle_room(cpu USES heddle_ir lldELF lldCommon)
