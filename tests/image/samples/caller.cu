// With callee.cu: what nvcc really writes for variables, function pointers and linked units.
extern __device__ int shared_counter;
__device__ int twice(int x);

__device__ int table[100] = {1, 2, 3};
__device__ int* third = &table[2];
__constant__ double scale = 0.5;
__managed__ int answer = 42;

struct __attribute__((packed)) Packed {
  char tag;
  int* pointer;
};
__device__ Packed packed = {7, &table[1]};

__device__ int negate(int x) { return -x; }
__device__ int (*operation)(int) = negate;

extern "C" __global__ void __launch_bounds__(128) direct(char flag, int* out, short extra) {
  __shared__ int staged[64];
  staged[threadIdx.x] = flag + extra;
  __syncthreads();
  *out = staged[63 - threadIdx.x] * scale;
#ifdef __CUDACC_RDC__
  *out += twice(shared_counter);
#endif
}

extern "C" __global__ void indirect(int* out) { *out = operation(*third + answer + packed.tag); }
