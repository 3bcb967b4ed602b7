# `make test` installs this PyTorch. Without it, the tests fail.
set(python ${PROJECT_SOURCE_DIR}/.deps/torch/bin/python)

add_test(NAME torch COMMAND ${HEDDLE_BIN_DIR}/heddle run --quiet -- ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_torch.py -v)
# PyTorch's own cache would spare it the call to NVRTC.
set_tests_properties(torch PROPERTIES TIMEOUT 1200
  ENVIRONMENT "HEDDLE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-caches/torch;USE_PYTORCH_KERNEL_CACHE=0;OMP_NUM_THREADS=1")

add_test(NAME torch.comparing COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/operators/test_comparing.py)
