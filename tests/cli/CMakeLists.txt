foreach(name cli fault_handlers)
  add_test(NAME command.${name} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(command.${name} PROPERTIES TIMEOUT 300
    ENVIRONMENT "HEDDLE_BUILD=${PROJECT_BINARY_DIR};HEDDLE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-caches/native")
endforeach()
