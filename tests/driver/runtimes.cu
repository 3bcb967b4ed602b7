// Walks the paths on which cudart 12 and 13 talk to the driver differently. It keeps to calls whose ABI is the same in
// both, so that one object links with either. The argument is the major version that must have been linked.

#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(condition)                                         \
  if (!(condition)) {                                            \
    std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
    std::exit(1);                                                \
  }
#define OK(call) CHECK((call) == cudaSuccess)

__constant__ int scale;
__device__ int offsets[4] = {0, 7};
__managed__ int launches = 10;

__global__ void transform(const int* in, int* out, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = in[i] * scale + offsets[i % 4];
  if (i == 0) ++launches;
}

static void run_once() {
  const int count = 1000;
  const int factor = 3;
  std::vector<int> values(count);
  for (int i = 0; i < count; ++i) values[i] = i;

  int* in = nullptr;
  int* out = nullptr;
  cudaStream_t stream = nullptr;
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  OK(cudaMalloc(&in, count * sizeof(int)));
  OK(cudaMemcpyToSymbol(scale, &factor, sizeof factor));
  OK(cudaMemcpy(in, values.data(), count * sizeof(int), cudaMemcpyDefault));
  OK(cudaStreamCreate(&stream));
  OK(cudaMallocAsync(&out, count * sizeof(int), stream));
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&end));

  OK(cudaEventRecord(start, stream));
  transform<<<4, 256, 0, stream>>>(in, out, count);
  OK(cudaGetLastError());
  OK(cudaEventRecord(end, stream));
  OK(cudaMemcpy(values.data(), out, count * sizeof(int), cudaMemcpyDeviceToHost));
  for (int i = 0; i < count; ++i) CHECK(values[i] == i * factor + (i % 4 == 1 ? 7 : 0));

  float milliseconds = -1;
  OK(cudaEventElapsedTime(&milliseconds, start, end));
  CHECK(milliseconds >= 0);
  cudaFuncAttributes function{};
  OK(cudaFuncGetAttributes(&function, transform));
  CHECK(function.maxThreadsPerBlock == 1024);
  int blocks = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, transform, 256, 0));
  CHECK(blocks >= 1);
  cudaPointerAttributes pointer{};
  OK(cudaPointerGetAttributes(&pointer, in + 1));
  CHECK(pointer.type == cudaMemoryTypeDevice);
  OK(cudaPointerGetAttributes(&pointer, values.data()));
  CHECK(pointer.type == cudaMemoryTypeUnregistered);

  OK(cudaFreeAsync(out, stream));
  OK(cudaStreamDestroy(stream));
  OK(cudaFree(in));
  CHECK(cudaFree(in) == cudaErrorInvalidValue && cudaGetLastError() == cudaErrorInvalidValue);
}

int main(int argc, char** argv) {
  int version = 0;
  OK(cudaRuntimeGetVersion(&version));
  CHECK(argc == 2 && version / 1000 == std::atoi(argv[1]));
  CHECK(launches == 10);
  run_once();
  CHECK(launches == 11);
  OK(cudaDeviceReset());
  run_once();
  return 0;
}
