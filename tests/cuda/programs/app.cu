// A small program that is built in many ways. With SEPARATE, some of its device code is in library.cu.
#include <cstdio>

#ifdef SEPARATE
extern __device__ int bias;
__device__ int weigh(int value);
#else
#include "library.cu"
#endif

__global__ void weighted_sum(int* total, int count) {
  __shared__ int parts[4];
  int sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) sum += weigh(i) + bias;
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(0xffffffff, sum, step);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x < 4) atomicAdd(total, parts[threadIdx.x]);
}

int main() {
  int* total = nullptr;
  int result = 0;
  cudaMalloc(&total, sizeof result);
  cudaMemsetAsync(total, 0, sizeof result);
  weighted_sum<<<3, 128>>>(total, 1000);
  const cudaError_t status = cudaGetLastError();
  cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
  std::printf("%s %d\n", cudaGetErrorName(status), result);
}
