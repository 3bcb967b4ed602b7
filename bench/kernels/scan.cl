// An inclusive scan: Hillis and Steele's within each block, then the totals of the blocks before are added.
kernel void scan_blocks(global unsigned* data, global unsigned* totals, int n) {
  local unsigned sums[256];
  unsigned t = get_local_id(0);
  int i = get_global_id(0);
  sums[t] = i < n ? data[i] : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (unsigned offset = 1; offset < get_local_size(0); offset *= 2) {
    unsigned before = t >= offset ? sums[t - offset] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[t] += before;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (i < n) data[i] = sums[t];
  if (t == get_local_size(0) - 1) totals[get_group_id(0)] = sums[t];
}

kernel void add_totals(global unsigned* data, global const unsigned* totals, int n) {
  int i = get_global_id(0);
  if (get_group_id(0) > 0 && i < n) data[i] += totals[get_group_id(0) - 1];
}
