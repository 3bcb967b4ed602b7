// Two kernels in one module, of which one holds an instruction that only Hopper's tensor cores have.
#include <cstdio>

__global__ void needs_hopper(int* out) {
  asm volatile("wgmma.fence.sync.aligned;");
  *out = 1;
}

__global__ void ordinary(int* out) { *out += 42; }

int main() {
  int* out = nullptr;
  cudaMallocManaged(&out, sizeof *out);
  *out = 0;
  needs_hopper<<<1, 128>>>(out);
  const bool refused = cudaGetLastError() != cudaSuccess;
  ordinary<<<1, 1>>>(out);
  const cudaError_t status = cudaDeviceSynchronize();
  std::printf("%s %s %d\n", refused ? "refused" : "accepted", cudaGetErrorName(status), *out);
}
