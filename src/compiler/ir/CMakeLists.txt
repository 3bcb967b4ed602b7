heddle_room(ir FOLDERS lower passes USES heddle_ptx llvm_library)
