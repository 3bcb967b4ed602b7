# The configurations in which the device suites run. Each has a kernel cache of its own.
include_guard(GLOBAL)

file(STRINGS /proc/cpuinfo has_avx512 REGEX "^flags.* avx512vl" LIMIT_COUNT 1)
if(has_avx512)
  set(isa_configurations native avx2)
  set(skipped_configurations avx512.is_the_same_as_native)
else()
  set(isa_configurations native)
  set(skipped_configurations avx2.is_the_same_as_native avx512.is_missing_from_this_cpu)
endif()
set_property(GLOBAL PROPERTY HEDDLE_ISA_CONFIGURATIONS ${isa_configurations})

# CTest lists skipped tests by name alone, so the name gives the reason.
foreach(name ${skipped_configurations})
  add_test(NAME configuration.${name} COMMAND sh -c "exit 77")
  set_tests_properties(configuration.${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# heddle_device_test(NAME [CONTROL_FLOW] COMMAND command...)
#
# Runs the command under `heddle run` with each instruction set. CONTROL_FLOW adds the compiler's other forms of code.
function(heddle_device_test name)
  cmake_parse_arguments(TEST "CONTROL_FLOW" "" "COMMAND" ${ARGN})
  get_property(configurations GLOBAL PROPERTY HEDDLE_ISA_CONFIGURATIONS)
  set(switches general-form no-shapes avx512-forms)
  if(TEST_CONTROL_FLOW)
    list(APPEND configurations ${switches})
    # With AVX-512 at hand, the native configuration runs those forms for real.
    if(avx2 IN_LIST configurations)
      list(REMOVE_ITEM configurations avx512-forms)
    endif()
  endif()
  foreach(configuration ${configurations})
    if(configuration IN_LIST switches)
      set(setting HEDDLE_CODEGEN=${configuration})
    else()
      set(setting HEDDLE_CPU_ISA=${configuration})
    endif()
    add_test(NAME ${name}.${configuration} COMMAND ${HEDDLE_BIN_DIR}/heddle run --quiet -- ${TEST_COMMAND})
    set_tests_properties(${name}.${configuration} PROPERTIES LABELS device TIMEOUT 600
      ENVIRONMENT "${setting};HEDDLE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-caches/${configuration}")
  endforeach()
endfunction()
