add_library(device_test_kernel MODULE kernel/forward.cpp)
target_include_directories(device_test_kernel PRIVATE ${PROJECT_SOURCE_DIR}/src)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(device_tests ${sources})
target_compile_options(device_tests PRIVATE -O0)
target_compile_definitions(device_tests PRIVATE FORWARD_KERNEL="$<TARGET_FILE:device_test_kernel>")
target_link_libraries(device_tests PRIVATE heddle_device GTest::gtest_main)
add_dependencies(device_tests device_test_kernel heddle_cli)

# One worker, one for each core, and more workers than cores each take other paths through the scheduler.
foreach(threads 0 1 5)
  add_test(NAME device.threads_${threads} COMMAND heddle_cli run --quiet -- $<TARGET_FILE:device_tests>)
  set_tests_properties(device.threads_${threads} PROPERTIES ENVIRONMENT HEDDLE_CPU_THREADS=${threads} TIMEOUT 300)
endforeach()
