// A data-dependent loop, a called function, a barrier and an early return.
// Each part has an operation that occurs nowhere else, by which a test finds it.

__attribute__((noinline)) uint next(uint x, global uint *last_odd) {
  if (x & 1) {
    *last_odd = x;
    return 3 * x + 1;
  }
  return x / 2;
}

kernel void collatz(global uint *last_odd, global float *out, local uint *shared, uint limit) {
  size_t i = get_global_id(0);
  uint steps = 0;
  for (uint x = i + 1; x != 1; x = next(x, last_odd + i))
    steps++;
  shared[get_local_id(0)] = steps;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i >= limit)
    return;
  out[i] = shared[get_local_size(0) - 1 - get_local_id(0)];
}
