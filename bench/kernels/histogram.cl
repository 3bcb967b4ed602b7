// Each block of 256 threads counts into bins of its own, and then adds them to the result.
kernel void histogram(global const unsigned char* bytes, int n, global unsigned* bins) {
  local unsigned counts[256];
  counts[get_local_id(0)] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_add(&counts[bytes[i]], 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&bins[get_local_id(0)], counts[get_local_id(0)]);
}
