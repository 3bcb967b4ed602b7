# Each example is built as a user would build it, by nvcc with no options. The target is `examples`.
file(GLOB sources CONFIGURE_DEPENDS *.cu)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_custom_command(OUTPUT ${name} DEPENDS ${source} COMMAND ${HEDDLE_NVCC} ${source} -o ${name} VERBATIM)
  list(APPEND programs ${name})
endforeach()
add_custom_target(examples DEPENDS ${programs})
