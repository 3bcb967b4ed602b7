# The target is `benchmarks`: one program for each kind of peer, and the PTX that nvcc makes of each kernel.
find_package(OpenCL QUIET)
if(NOT OpenCL_FOUND)
  message(STATUS "OpenCL was not found, so there is no `benchmarks` target")
  return()
endif()

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cu)
foreach(kernel ${kernels})
  cmake_path(GET kernel STEM name)
  add_custom_command(OUTPUT ${name}.ptx DEPENDS ${kernel} COMMAND ${HEDDLE_NVCC} -ptx ${kernel} -o ${name}.ptx VERBATIM)
  list(APPEND ptx_files ${name}.ptx)
endforeach()
add_custom_target(benchmarks DEPENDS ${ptx_files})

add_library(bench_harness OBJECT EXCLUDE_FROM_ALL main.cpp problems.cpp)
target_include_directories(bench_harness PUBLIC .)

function(bench_peer name kernel_folder)
  add_executable(bench_${name} EXCLUDE_FROM_ALL peers/${name}.cpp)
  target_compile_definitions(bench_${name} PRIVATE KERNEL_FOLDER="${kernel_folder}")
  target_link_libraries(bench_${name} PRIVATE bench_harness ${ARGN})
  # A peer's runtime may bring a newer C++ library than the system's.
  target_link_options(bench_${name} PRIVATE -static-libstdc++ -static-libgcc)
  add_dependencies(benchmarks bench_${name})
endfunction()

find_library(HEDDLE_CUDART_STATIC cudart_static HINTS ${HEDDLE_CUDA_ROOT} PATH_SUFFIXES lib64 lib REQUIRED)
bench_peer(cuda ${CMAKE_CURRENT_BINARY_DIR} cuda_headers ${HEDDLE_CUDART_STATIC} Threads::Threads ${CMAKE_DL_LIBS})
bench_peer(opencl ${CMAKE_CURRENT_SOURCE_DIR}/kernels OpenCL::OpenCL)
