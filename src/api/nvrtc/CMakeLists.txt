# These wrap NVIDIA's NVRTC and do not replace it. Each stands before a library of its own, so unlike the other ABIs they
# are not part of libheddle.so.
function(nvrtc_wrapper target soname version)
  add_library(${target} SHARED nvrtc.cpp)
  set_target_properties(${target} PROPERTIES
    PREFIX "" SUFFIX "" OUTPUT_NAME ${soname} LIBRARY_OUTPUT_DIRECTORY ${HEDDLE_LIB_DIR})
  target_compile_definitions(${target} PRIVATE HEDDLE_SONAME="${soname}")
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE heddle_base)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "${version} { global: nvrtc*; __nvrtc*; local: *; };\n")
  target_link_options(${target} PRIVATE -static-libstdc++
    LINKER:--version-script=${script} LINKER:--gc-sections LINKER:-Bsymbolic LINKER:-z,defs LINKER:-z,nodelete)
endfunction()

nvrtc_wrapper(libnvrtc12 libnvrtc.so.12 libnvrtc.so.12)
nvrtc_wrapper(libnvrtc13 libnvrtc.so.13 libnvrtc.so.13)
nvrtc_wrapper(libnvrtc libnvrtc.so "")
