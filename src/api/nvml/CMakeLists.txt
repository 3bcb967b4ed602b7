find_path(HEDDLE_NVML_INCLUDE nvml.h HINTS ${PROJECT_SOURCE_DIR}/.deps/nvml ${HEDDLE_CUDA_ROOT}/include NO_DEFAULT_PATH)
if(NOT HEDDLE_NVML_INCLUDE)
  message(WARNING "There is no nvml.h, so libnvidia-ml.so.1 is left out. `scripts/install-deps build` fetches it.")
  return()
endif()

# This view of the header declares every version of every function under its own name.
heddle_api(nvml PREFIX "nvml[A-Z]" HEADERS nvml.h DEFINES NVML_NO_UNVERSIONED_FUNC_DEFS INCLUDE ${HEDDLE_NVML_INCLUDE})
heddle_shim(libnvml API nvml SONAME libnvidia-ml.so.1 LINK libnvidia-ml.so STATUS nvmlReturn_t MISSING 3)
