// Handles, versions and status strings.

#include "api/cublaslt/routines.h"

namespace heddle::blas::lt {

void create_handle(cublasLtHandle_t* handle) {
  cublasLtHandle_t& result = deref(handle);
  result = reinterpret_cast<cublasLtHandle_t>(Instance::create());
}

HEDDLE_API cublasStatus_t heddle_cublasLtGetProperty(libraryPropertyType which, int* value) {
  return attempt([&] { deref(value) = kVersion13.property(which); });
}

HEDDLE_API cublasStatus_t heddle_v12_cublasLtGetProperty(libraryPropertyType which, int* value) {
  return attempt([&] { deref(value) = kVersion12.property(which); });
}

HEDDLE_API size_t heddle_cublasLtGetVersion() { return kVersion13.number(); }
HEDDLE_API size_t heddle_v12_cublasLtGetVersion() { return kVersion12.number(); }
HEDDLE_API size_t heddle_cublasLtGetCudartVersion() { return kVersion13.cudart; }
HEDDLE_API size_t heddle_v12_cublasLtGetCudartVersion() { return kVersion12.cudart; }
HEDDLE_API const char* heddle_cublasLtGetStatusName(cublasStatus_t status) { return status_name(status); }
HEDDLE_API const char* heddle_cublasLtGetStatusString(cublasStatus_t status) { return status_text(status); }

}  // namespace heddle::blas::lt
