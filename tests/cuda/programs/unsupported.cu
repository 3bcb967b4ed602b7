// Three kernels in one module, of which two need what only Hopper has.
#include <cstdio>

__global__ void needs_hopper(int* out) {
  asm volatile("wgmma.fence.sync.aligned;");
  *out = 1;
}

__global__ void __cluster_dims__(2, 1, 1) needs_clusters(int* out) { *out = 2; }

__global__ void ordinary(int* out) { *out += 42; }

int main() {
  int* out = nullptr;
  cudaMallocManaged(&out, sizeof *out);
  *out = 0;
  needs_hopper<<<1, 128>>>(out);
  bool refused = cudaGetLastError() != cudaSuccess;
  needs_clusters<<<2, 1>>>(out);
  refused &= cudaGetLastError() != cudaSuccess;
  ordinary<<<1, 1>>>(out);
  const cudaError_t status = cudaDeviceSynchronize();
  std::printf("%s %s %d\n", refused ? "refused" : "accepted", cudaGetErrorName(status), *out);
}
