// An inclusive scan: Hillis and Steele's within each block, then the totals of the blocks before are added.
extern "C" __global__ void scan_blocks(unsigned* data, unsigned* totals, int n) {
  __shared__ unsigned sums[256];
  unsigned t = threadIdx.x;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  sums[t] = i < n ? data[i] : 0;
  __syncthreads();
  for (unsigned offset = 1; offset < blockDim.x; offset *= 2) {
    unsigned before = t >= offset ? sums[t - offset] : 0;
    __syncthreads();
    sums[t] += before;
    __syncthreads();
  }
  if (i < n) data[i] = sums[t];
  if (t == blockDim.x - 1) totals[blockIdx.x] = sums[t];
}

extern "C" __global__ void add_totals(unsigned* data, const unsigned* totals, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (blockIdx.x > 0 && i < n) data[i] += totals[blockIdx.x - 1];
}
