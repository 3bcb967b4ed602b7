// Questions about stream capture. No capture can begin, but libraries ask before much of their work.

#include <utility>

#include "api/cuda/common.h"

using namespace heddle;
using namespace heddle::cuda;

HEDDLE_API CUresult heddle_cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return call([&] {
    stream_of(stream);
    deref(status) = CU_STREAM_CAPTURE_STATUS_NONE;
  });
}

// The other outputs of these three are written only during a capture.
HEDDLE_API CUresult heddle_cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t*) {
  return heddle_cuStreamIsCapturing(stream, status);
}

HEDDLE_API CUresult heddle_cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t*,
                                                     CUgraph*, const CUgraphNode**, size_t*) {
  return heddle_cuStreamIsCapturing(stream, status);
}

HEDDLE_API CUresult heddle_cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t*,
                                                     CUgraph*, const CUgraphNode**, const CUgraphEdgeData**, size_t*) {
  return heddle_cuStreamIsCapturing(stream, status);
}

HEDDLE_API CUresult heddle_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return call([&] {
    thread_local CUstreamCaptureMode own = CU_STREAM_CAPTURE_MODE_GLOBAL;
    require(static_cast<unsigned>(deref(mode)) <= CU_STREAM_CAPTURE_MODE_RELAXED, "unknown capture mode");
    std::swap(own, *mode);
  });
}
