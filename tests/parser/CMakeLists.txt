add_executable(parser_test parser_test.cpp)
target_compile_options(parser_test PRIVATE -O0)
target_link_libraries(parser_test PRIVATE heddle_ptx GTest::gtest_main)
add_test(NAME parser COMMAND parser_test)
