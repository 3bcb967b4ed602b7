// What a generated kernel may use. Its body is compiled for the device, and for the host with threads as fibers.
#pragma once

using u32 = unsigned;
using u64 = unsigned long long;

#define BOTH __host__ __device__ __forceinline__

constexpr u32 kInputWords = 4096;
constexpr u32 kSharedWords = 1024;
constexpr u32 kCounters = 16;
constexpr u32 kOutputWordsPerThread = 16;

struct Arguments {
  const u32* in;
  u32* out;
  u32* totals;  // kCounters words, changed only by atomics.
  u32 n;        // From 1 to 40.
};

struct Thread {
  uint3 tid, bid;
  dim3 size, grid;
  u32* shared;    // kSharedWords words.
  u32* counters;  // kCounters shared words.
};

// Waits until each live thread has arrived, and counts the true predicates.
u32 host_barrier(bool predicate);
// Waits until each lane of the mask has offered a value, and returns them by lane.
const u32* host_exchange(u32 mask, u32 value);

BOTH void barrier() {
#ifdef __CUDA_ARCH__
  __syncthreads();
#else
  host_barrier(false);
#endif
}

BOTH u32 barrier_count(bool predicate) {
#ifdef __CUDA_ARCH__
  return __syncthreads_count(predicate);
#else
  return host_barrier(predicate);
#endif
}

BOTH u32 ballot(u32 mask, bool predicate) {
#ifdef __CUDA_ARCH__
  return __ballot_sync(mask, predicate);
#else
  const u32* values = host_exchange(mask, predicate);
  u32 votes = 0;
  for (u32 lane = 0; lane < 32; ++lane) votes |= values[lane] << lane;
  return votes;
#endif
}

// A source outside the mask gives 0.
BOTH u32 shuffle(u32 mask, u32 value, u32 source) {
#ifdef __CUDA_ARCH__
  value = __shfl_sync(mask, value, source % 32);
  return mask >> source % 32 & 1 ? value : 0;
#else
  return host_exchange(mask, value)[source % 32];
#endif
}

BOTH u32 warp_sum(u32 mask, u32 value) {
#ifdef __CUDA_ARCH__
  return __reduce_add_sync(mask, value);
#else
  const u32* values = host_exchange(mask, value);
  u32 sum = 0;
  for (u32 lane = 0; lane < 32; ++lane) sum += values[lane];
  return sum;
#endif
}

BOTH void add_atomically(u32* cell, u32 value) {
#ifdef __CUDA_ARCH__
  atomicAdd(cell, value);
#else
  *cell += value;
#endif
}

// Lanes whose index is out of range are switched off, and their addresses may be far from any allocation.
template <class T, class Index>
BOTH T load_if_inside(const u32* in, Index i) {
  return static_cast<u64>(i) < kInputWords * sizeof(u32) / sizeof(T) ? reinterpret_cast<const T*>(in)[i] : T{};
}

BOTH u32 fold(u64 value) { return static_cast<u32>(value ^ value >> 32); }
BOTH u32 fold(uint2 value) { return value.x * 3 + value.y; }
BOTH u32 fold(uint4 value) { return value.x * 7 + value.y * 5 + value.z * 3 + value.w; }

using Body = void (*)(Thread, Arguments);

template <Body kBody>
__global__ void random_kernel(Arguments arguments) {
  __shared__ u32 shared[kSharedWords], counters[kCounters];
  kBody({threadIdx, blockIdx, blockDim, gridDim, shared, counters}, arguments);
}

struct Launch {
  u32 seed;
  Body on_host;
  void (*on_device)(Arguments);
  dim3 grid, block;
  u32 n;
};

extern const Launch kLaunches[];
extern const u32 kLaunchCount;
