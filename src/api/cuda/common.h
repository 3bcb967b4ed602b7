// What the driver API's entry points share.
#pragma once

#include "cuda_entries.h"
#include "runtime/driver.h"
#include "runtime/stream.h"

namespace heddle::cuda {

using namespace api;
using namespace runtime;

/// Runs the body of an entry point that may be called before cuInit.
template <typename Body>
CUresult call_any_time(const Body& body, const char* function = __builtin_FUNCTION()) noexcept {
  return static_cast<CUresult>(guard(body, function));
}

/// Runs the body of any other entry point.
template <typename Body>
CUresult call(const Body& body, const char* function = __builtin_FUNCTION()) noexcept {
  return call_any_time(
      [&] {
        check_initialized();
        return body();
      },
      function);
}

/// A handle or an address as a number.
inline uint64_t number(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

/// Stores a handle or an address through an output argument.
template <typename T>
void give(T** out, uint64_t value) {
  deref(out) = reinterpret_cast<T*>(value);
}

inline std::shared_ptr<Stream> stream_of(CUstream stream) { return Stream::resolve(number(stream)); }

/// For the calls where a null context means the current one.
inline std::shared_ptr<Context> context_or_current(CUcontext context) {
  return context ? Context::get(number(context)) : current::context_unchecked();
}

inline Status ready_if(bool done) { return done ? Status::Success : Status::NotReady; }

inline void check_cache_config(CUfunc_cache config) {
  require(static_cast<unsigned>(config) <= CU_FUNC_CACHE_PREFER_EQUAL, "unknown cache configuration");
}

inline void check_shared_config(CUsharedconfig config) {
  require(static_cast<unsigned>(config) <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE, "unknown bank size");
}

/// Throws InvalidValue for an attribute that the headers do not know.
int device_attribute(const Device& device, CUdevice_attribute attribute);

}  // namespace heddle::cuda
