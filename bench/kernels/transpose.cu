#define TILE 32
#define ROWS 8

extern "C" __global__ void transpose(const float* in, float* out, int n) {
  __shared__ float tile[TILE][TILE + 1];
  int tx = threadIdx.x;
  int ty = threadIdx.y;
  int left = blockIdx.x * TILE;
  int top = blockIdx.y * TILE;
#pragma unroll
  for (int j = 0; j < TILE; j += ROWS) tile[ty + j][tx] = in[(top + ty + j) * n + left + tx];
  __syncthreads();
#pragma unroll
  for (int j = 0; j < TILE; j += ROWS) out[(left + ty + j) * n + top + tx] = tile[tx][ty + j];
}
