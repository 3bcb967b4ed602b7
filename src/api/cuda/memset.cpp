// Filling memory.

#include "api/cuda/common.h"
#include "runtime/transfer.h"

using namespace heddle;
using namespace heddle::cuda;

namespace {

/// With no stream, the call is the synchronous form.
template <typename Element>
CUresult set_rows(Address to, size_t pitch, Element value, size_t width, size_t rows, std::optional<CUstream> stream,
                  const char* function = __builtin_FUNCTION()) {
  return call(
      [&] {
        fill(*stream_of(stream.value_or(nullptr)), {to, pitch}, {checked_offset(width, sizeof value), rows}, value,
             sizeof value, stream ? Ordering::Asynchronous : Ordering::Synchronous);
      },
      function);
}

}  // namespace

HEDDLE_API CUresult heddle_cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t count) {
  return set_rows(to, 0, value, count, 1, std::nullopt);
}

HEDDLE_API CUresult heddle_cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return set_rows(to, 0, value, count, 1, stream);
}

HEDDLE_API CUresult heddle_cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                                           size_t rows) {
  return set_rows(to, pitch, value, width, rows, std::nullopt);
}

HEDDLE_API CUresult heddle_cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                                             size_t rows, CUstream stream) {
  return set_rows(to, pitch, value, width, rows, stream);
}

HEDDLE_API CUresult heddle_cuMemsetD16_v2(CUdeviceptr to, unsigned short value, size_t count) {
  return set_rows(to, 0, value, count, 1, std::nullopt);
}

HEDDLE_API CUresult heddle_cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
  return set_rows(to, 0, value, count, 1, stream);
}

HEDDLE_API CUresult heddle_cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                                            size_t rows) {
  return set_rows(to, pitch, value, width, rows, std::nullopt);
}

HEDDLE_API CUresult heddle_cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                                              size_t rows, CUstream stream) {
  return set_rows(to, pitch, value, width, rows, stream);
}

HEDDLE_API CUresult heddle_cuMemsetD32_v2(CUdeviceptr to, unsigned value, size_t count) {
  return set_rows(to, 0, value, count, 1, std::nullopt);
}

HEDDLE_API CUresult heddle_cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return set_rows(to, 0, value, count, 1, stream);
}

HEDDLE_API CUresult heddle_cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t rows) {
  return set_rows(to, pitch, value, width, rows, std::nullopt);
}

HEDDLE_API CUresult heddle_cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t rows,
                                              CUstream stream) {
  return set_rows(to, pitch, value, width, rows, stream);
}
