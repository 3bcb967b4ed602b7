// Tensor-core and asynchronous copy instructions, against the fragment layouts of the PTX manual.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "support.cuh"

namespace {

// Small integers, so that every format holds them and every sum is exact.
__host__ __device__ int entry(u32 matrix, u32 i, u32 k) {
  return static_cast<int>(scramble(matrix + 4 * i + 64 * k) % 15) - 7;
}

// The register that holds consecutive elements of a row of A, or of a column of B, from the k-th on.
template <class T>
__device__ u32 fragment(u32 matrix, u32 i, u32 k) {
  T elements[4 / sizeof(T)];
  for (u32 j = 0; j < 4 / sizeof(T); ++j) elements[j] = static_cast<T>(entry(matrix, i, k + j));
  u32 bits;
  memcpy(&bits, elements, sizeof bits);
  return bits;
}

#define MMA(spelling, constraint)                                                                     \
  asm("mma.sync.aligned." spelling " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : constraint(c[0]), constraint(c[1]), constraint(c[2]), constraint(c[3])                        \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

template <class T, class Sum>
__global__ void multiply(int* out) {
  constexpr u32 kHalfDepth = 16 / sizeof(T);
  const u32 group = threadIdx.x / 4, k = threadIdx.x % 4 * 4 / sizeof(T), column = threadIdx.x % 4 * 2;
  u32 a[4], b[2];
  Sum c[4];
  for (u32 i = 0; i < 4; ++i) {
    a[i] = fragment<T>(0, group + i % 2 * 8, k + i / 2 * kHalfDepth);
    b[i % 2] = fragment<T>(1, group, k + i % 2 * kHalfDepth);
    c[i] = entry(2, group + i / 2 * 8, column + i % 2);
  }
  if constexpr (std::is_same_v<T, __half>) MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
  if constexpr (std::is_same_v<T, __nv_bfloat16>) MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
  if constexpr (std::is_same_v<T, float>) MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f");
  if constexpr (std::is_same_v<T, signed char>) MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
  for (u32 i = 0; i < 4; ++i) out[(group + i / 2 * 8) * 8 + column + i % 2] = c[i];
}

template <class T, class Sum>
testing::AssertionResult multiplies() {
  DeviceArray<int> out(16 * 8);
  multiply<T, Sum><<<1, 32>>>(out);
  return each_is(out.read(), [](u32 i) {
    int sum = entry(2, i / 8, i % 8);
    for (u32 k = 0; k < 32 / sizeof(T); ++k) sum += entry(0, i / 8, k) * entry(1, i % 8, k);
    return sum;
  });
}

TEST(Matrices, MultiplyAndAccumulate) {
  EXPECT_TRUE((multiplies<__half, float>()));
  EXPECT_TRUE((multiplies<__nv_bfloat16, float>()));
  EXPECT_TRUE((multiplies<float, float>()));
  EXPECT_TRUE((multiplies<signed char, int>()));
}

__global__ void load_matrices(u32* out) {
  __shared__ __align__(16) unsigned short cells[32][8];
  for (u32 i = 0; i < 8; ++i) cells[threadIdx.x][i] = threadIdx.x * 8 + i;
  __syncwarp();
  const auto row = static_cast<u32>(__cvta_generic_to_shared(cells[31 - threadIdx.x]));
  out += threadIdx.x * 7;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])
               : "r"(row)
               : "memory");
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
               : "=r"(out[4]), "=r"(out[5])
               : "r"(row)
               : "memory");
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(out[6]) : "r"(out[2]));
}

TEST(Matrices, LoadAndTranspose) {
  DeviceArray<u32> out(32 * 7);
  load_matrices<<<1, 32>>>(out);
  EXPECT_TRUE(each_is(out.read(), [](u32 i) {
    const u32 matrix = i % 7 % 4, group = i / 7 / 4, pair = i / 7 % 4 * 2;
    const auto cell = [&](u32 row, u32 column) { return (31 - matrix * 8 - row) * 8 + column; };
    return i % 7 < 4 ? cell(group, pair) | cell(group, pair + 1) << 16
                     : cell(pair, group) | cell(pair + 1, group) << 16;
  }));
}

__global__ void copy_asynchronously(uint4* out, const uint4* in) {
  __shared__ uint4 staged[64];
  const u32 t = threadIdx.x, size = t % 5 * 4;
  staged[t] = {1, 1, 1, 1};
  const auto to = static_cast<u32>(__cvta_generic_to_shared(staged + t));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.commit_group; cp.async.wait_group 0;" ::"r"(to),
               "l"(__cvta_generic_to_global(in + t)), "r"(size)
               : "memory");
  __syncthreads();
  out[63 - t] = staged[63 - t];
}

TEST(Matrices, AsynchronousCopyFillsWithZeros) {
  DeviceArray<u32> in(tabulate(256, scramble)), out(256);
  copy_asynchronously<<<1, 64>>>(reinterpret_cast<uint4*>(+out), reinterpret_cast<uint4*>(+in));
  EXPECT_TRUE(each_is(out.read(), [](u32 i) { return i % 4 < i / 4 % 5 ? scramble(i) : 0; }));
}

}  // namespace
