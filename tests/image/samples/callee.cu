__device__ int shared_counter = 5;
__device__ __noinline__ int twice(int x) { return 2 * x; }
