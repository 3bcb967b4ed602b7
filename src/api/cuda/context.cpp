// Primary and created contexts, the thread's stack of them, and their settings.

#include <algorithm>
#include <bit>

#include "api/cuda/common.h"

using namespace heddle;
using namespace heddle::cuda;

namespace {

constexpr unsigned kContextApiVersion = 3020;
constexpr uint64_t kMostStackBytes = 512 << 10;

unsigned checked_flags(unsigned flags) {
  require((flags & ~CU_CTX_FLAGS_MASK) == 0, "unknown context flags");
  require(std::popcount(flags & CU_CTX_SCHED_MASK) <= 1, "more than one scheduling flag is set");
  return flags;
}

void create_context(CUcontext* out, unsigned flags, CUdevice device) {
  deref(out) = nullptr;
  const Handle context = Context::create(device_at(device), checked_flags(flags))->handle();
  current::push(context);
  give(out, context);
}

Handle named_or_current(CUcontext context) { return context ? number(context) : current::handle(); }

/// An inactive primary context has a device too, and a context that was destroyed while current says so.
Device& device_of(CUcontext context) {
  for (Device* device : devices()) {
    if (device->primary_handle() == named_or_current(context)) return *device;
  }
  return context_or_current(context)->device();
}

void set_session_limit(Context& context, uint64_t device::Limits::* limit, uint64_t value) {
  if (value > context.device().properties().memory_bytes) {
    fail(Status::OutOfMemory, "a limit of {} bytes is more than the device has", value);
  }
  context.synchronize();
  device::Limits limits = context.session().limits();
  limits.*limit = value;
  context.session().set_limits(limits);
}

[[noreturn]] void fail_limit(CUlimit limit) {
  const bool known = static_cast<unsigned>(limit) < CU_LIMIT_MAX;
  fail(known ? Status::UnsupportedLimit : Status::InvalidValue, "the device has no limit {}", static_cast<int>(limit));
}

uint64_t get_limit(Context& context, CUlimit limit) {
  switch (limit) {
    case CU_LIMIT_STACK_SIZE: return context.session().limits().stack_bytes;
    case CU_LIMIT_PRINTF_FIFO_SIZE: return context.session().limits().print_bytes;
    case CU_LIMIT_MALLOC_HEAP_SIZE: return context.session().limits().heap_bytes;
    case CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH: return context.hints().sync_depth;
    case CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT: return context.hints().pending_launches;
    case CU_LIMIT_MAX_L2_FETCH_GRANULARITY: return context.hints().fetch_granularity;
    case CU_LIMIT_PERSISTING_L2_CACHE_SIZE: return 0;
    default: fail_limit(limit);
  }
}

void set_limit(Context& context, CUlimit limit, uint64_t value) {
  switch (limit) {
    case CU_LIMIT_STACK_SIZE:
      require(value <= kMostStackBytes, "a thread's stack can have at most 512 KiB");
      return set_session_limit(context, &device::Limits::stack_bytes, (value + 15) / 16 * 16);
    case CU_LIMIT_PRINTF_FIFO_SIZE: return set_session_limit(context, &device::Limits::print_bytes, value);
    case CU_LIMIT_MALLOC_HEAP_SIZE: return set_session_limit(context, &device::Limits::heap_bytes, value);
    case CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH: context.hints().sync_depth = value; return;
    case CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT: context.hints().pending_launches = value; return;
    case CU_LIMIT_MAX_L2_FETCH_GRANULARITY:
      require(value <= 128, "the fetch granularity is at most 128 bytes");
      context.hints().fetch_granularity = value;
      return;
    case CU_LIMIT_PERSISTING_L2_CACHE_SIZE: return;  // A hint, which CUDA clamps to the device's most: 0.
    default: fail_limit(limit);
  }
}

}  // namespace

HEDDLE_API CUresult heddle_cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return call([&] {
    give(context, device_at(device).primary_handle());
    device_at(device).retain_primary();
  });
}

HEDDLE_API CUresult heddle_cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return call([&] { device_at(device).release_primary(); });
}
HEDDLE_ALIAS(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2);

HEDDLE_API CUresult heddle_cuDevicePrimaryCtxReset_v2(CUdevice device) {
  return call([&] { device_at(device).reset_primary(); });
}
HEDDLE_ALIAS(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2);

HEDDLE_API CUresult heddle_cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags) {
  return call([&] { device_at(device).set_primary_flags(checked_flags(flags)); });
}
HEDDLE_ALIAS(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2);

HEDDLE_API CUresult heddle_cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return call([&] {
    deref(flags) = device_at(device).primary_flags();
    deref(active) = device_at(device).primary_active();
  });
}

HEDDLE_API CUresult heddle_cuCtxCreate_v2(CUcontext* context, unsigned flags, CUdevice device) {
  return call([&] { create_context(context, flags, device); });
}

HEDDLE_API CUresult heddle_cuCtxCreate_v3(CUcontext* context, CUexecAffinityParam* affinities, int count,
                                          unsigned flags, CUdevice device) {
  CUctxCreateParams parameters{affinities, count};
  return heddle_cuCtxCreate_v4(context, &parameters, flags, device);
}

HEDDLE_API CUresult heddle_cuCtxCreate_v4(CUcontext* context, CUctxCreateParams* parameters, unsigned flags,
                                          CUdevice device) {
  return call([&] {
    if (parameters && parameters->execAffinityParams && parameters->numExecAffinityParams > 0) {
      fail(static_cast<Status>(CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY), "the device has no execution affinity");
    }
    if (parameters && parameters->cigParams)
      fail(Status::NotSupported, "contexts shared with graphics are not implemented");
    create_context(context, flags, device);
  });
}

HEDDLE_API CUresult heddle_cuCtxDestroy_v2(CUcontext handle) {
  return call([&] {
    require(handle != nullptr, "the context is null");
    const std::shared_ptr<Context> context = Context::get(number(handle));
    if (context->is_primary()) fail(Status::InvalidContext, "a primary context is released, not destroyed");
    context->destroy();
    if (current::handle() == number(handle)) current::pop();
  });
}
HEDDLE_ALIAS(cuCtxDestroy, cuCtxDestroy_v2);

HEDDLE_API CUresult heddle_cuCtxPushCurrent_v2(CUcontext context) {
  return call([&] {
    require(context != nullptr, "the context is null");
    Context::device_of(number(context));
    current::push(number(context));
  });
}
HEDDLE_ALIAS(cuCtxPushCurrent, cuCtxPushCurrent_v2);

HEDDLE_API CUresult heddle_cuCtxPopCurrent_v2(CUcontext* context) {
  return call([&] { set_optional(context, reinterpret_cast<CUcontext>(current::pop())); });
}
HEDDLE_ALIAS(cuCtxPopCurrent, cuCtxPopCurrent_v2);

HEDDLE_API CUresult heddle_cuCtxSetCurrent(CUcontext context) {
  return call([&] {
    if (context) Context::device_of(number(context));
    current::set(number(context));
  });
}

HEDDLE_API CUresult heddle_cuCtxGetCurrent(CUcontext* context) {
  return call([&] { give(context, current::handle()); });
}

HEDDLE_API CUresult heddle_cuCtxGetDevice_v2(CUdevice* device, CUcontext context) {
  return call([&] { deref(device) = device_of(context).ordinal(); });
}

HEDDLE_API CUresult heddle_cuCtxGetDevice(CUdevice* device) { return heddle_cuCtxGetDevice_v2(device, nullptr); }

HEDDLE_API CUresult heddle_cuCtxGetFlags(unsigned* flags) {
  return call([&] {
    const Device& device = device_of(nullptr);
    const bool primary = device.primary_handle() == current::handle();
    // Mapping host memory is implicit in a primary context.
    deref(flags) = primary ? device.primary_flags() | CU_CTX_MAP_HOST : current::context_unchecked()->flags();
  });
}

HEDDLE_API CUresult heddle_cuCtxSetFlags(unsigned flags) {
  return call([&] { current::context_unchecked()->set_flags(checked_flags(flags)); });
}

HEDDLE_API CUresult heddle_cuCtxGetId(CUcontext context, unsigned long long* id) {
  return call([&] { deref(id) = context_or_current(context)->id(); });
}

HEDDLE_API CUresult heddle_cuCtxGetApiVersion(CUcontext context, unsigned* version) {
  return call([&] {
    // By this very code, cudart learns that the primary context was reset and must be retained again.
    if (!handles::find<Context>(named_or_current(context))) fail(Status::InvalidContext, "the context is not active");
    deref(version) = kContextApiVersion;
  });
}

HEDDLE_API CUresult heddle_cuCtxSynchronize_v2(CUcontext context) {
  return call([&] { context_or_current(context)->synchronize(); });
}

HEDDLE_API CUresult heddle_cuCtxSynchronize() { return heddle_cuCtxSynchronize_v2(nullptr); }

HEDDLE_API CUresult heddle_cuCtxGetLimit(size_t* value, CUlimit limit) {
  return call([&] { deref(value) = get_limit(*current::context(), limit); });
}

HEDDLE_API CUresult heddle_cuCtxSetLimit(CUlimit limit, size_t value) {
  return call([&] { set_limit(*current::context(), limit, value); });
}

HEDDLE_API CUresult heddle_cuCtxGetCacheConfig(CUfunc_cache* config) {
  return call([&] { deref(config) = static_cast<CUfunc_cache>(current::context()->hints().cache_config.load()); });
}

HEDDLE_API CUresult heddle_cuCtxSetCacheConfig(CUfunc_cache config) {
  return call([&] {
    check_cache_config(config);
    current::context()->hints().cache_config = config;
  });
}

HEDDLE_API CUresult heddle_cuCtxGetSharedMemConfig(CUsharedconfig* config) {
  return call([&] {
    current::context();
    deref(config) = CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE;
  });
}

// As on every recent GPU, the bank size is fixed and this changes nothing.
HEDDLE_API CUresult heddle_cuCtxSetSharedMemConfig(CUsharedconfig config) {
  return call([&] {
    check_shared_config(config);
    current::context();
  });
}

HEDDLE_API CUresult heddle_cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return call([&] {
    current::context();
    set_optional(least, kLeastPriority);
    set_optional(greatest, kGreatestPriority);
  });
}

// No cache line is ever persisting.
HEDDLE_API CUresult heddle_cuCtxResetPersistingL2Cache() {
  return call([] { current::context(); });
}
