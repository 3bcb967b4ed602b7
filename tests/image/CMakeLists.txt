# Real nvcc output, which also seeds the fuzzers.
set(folder ${CMAKE_CURRENT_BINARY_DIR}/samples)
set(caller ${CMAKE_CURRENT_SOURCE_DIR}/samples/caller.cu)
set(callee ${CMAKE_CURRENT_SOURCE_DIR}/samples/callee.cu)
file(MAKE_DIRECTORY ${folder})

function(add_sample name)
  add_custom_command(OUTPUT ${folder}/${name} COMMAND ${ARGN} WORKING_DIRECTORY ${folder} VERBATIM
                     DEPENDS ${caller} ${callee} ${samples})
  set(samples ${samples} ${folder}/${name} PARENT_SCOPE)
endfunction()

add_sample(caller.ptx ${HEDDLE_NVCC} -ptx -lineinfo ${caller} -o caller.ptx)
add_sample(debug.ptx ${HEDDLE_NVCC} -ptx -G ${caller} -o debug.ptx)
add_sample(caller.cubin ${HEDDLE_NVCC} -cubin caller.ptx -o caller.cubin)
foreach(mode none speed size)
  add_sample(${mode}.fatbin ${HEDDLE_NVCC} -fatbin --compress-mode=${mode} caller.ptx -o ${mode}.fatbin)
endforeach()
add_sample(linked.so ${HEDDLE_NVCC} -rdc=true -shared -Xcompiler -fPIC -static-global-template-stub=false
           -device-entity-has-hidden-visibility=false ${caller} ${callee} -o linked.so)
add_custom_target(image_samples DEPENDS ${samples})

add_executable(image_test fatbin_test.cpp module_test.cpp)
target_compile_options(image_test PRIVATE -O0)
target_compile_definitions(image_test PRIVATE SAMPLES="${folder}")
target_link_libraries(image_test PRIVATE heddle_ptx GTest::gtest_main)
add_dependencies(image_test image_samples)
add_test(NAME image COMMAND image_test)
