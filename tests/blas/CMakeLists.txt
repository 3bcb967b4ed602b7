include(${PROJECT_SOURCE_DIR}/cmake/DeviceTests.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(blas_test_objects OBJECT ${sources})
target_link_libraries(blas_test_objects PUBLIC
  cuda_headers GTest::gtest_main ${HEDDLE_CUDA_ROOT}/lib64/libcudart_static.a ${CMAKE_DL_LIBS} rt)
# Only the host's reference arithmetic repays optimising.
target_compile_options(blas_test_objects PRIVATE -O0)
set_source_files_properties(dense.cpp PROPERTIES COMPILE_OPTIONS -O1)

foreach(major 12 13)
  add_executable(blas_tests${major})
  target_link_libraries(blas_tests${major} PRIVATE blas_test_objects libcublas${major} libcublaslt${major})
  add_dependencies(blas_tests${major} libcuda heddle_cli)
endforeach()

heddle_device_test(blas.provider COMMAND env EXPECTED_MAJOR=13 $<TARGET_FILE:blas_tests13>)
# The portable run goes through version 12, which shares all but its version numbers with 13.
heddle_device_test(blas.portable COMMAND env EXPECTED_MAJOR=12 HEDDLE_PORTABLE_OPS=1 $<TARGET_FILE:blas_tests12>)
