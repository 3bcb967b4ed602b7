#define TILE 32
#define ROWS 8

kernel void transpose(global const float* in, global float* out, int n) {
  local float tile[TILE][TILE + 1];
  int tx = get_local_id(0);
  int ty = get_local_id(1);
  int left = get_group_id(0) * TILE;
  int top = get_group_id(1) * TILE;
#pragma unroll
  for (int j = 0; j < TILE; j += ROWS) tile[ty + j][tx] = in[(top + ty + j) * n + left + tx];
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int j = 0; j < TILE; j += ROWS) out[(left + ty + j) * n + top + tx] = tile[tx][ty + j];
}
