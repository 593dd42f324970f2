// Kernels of different shapes, for the cost of counting. All take the same arguments.

kernel void add(global const float *a, global float *b, uint n) {
  size_t i = get_global_id(0);
  if (i < n)
    b[i] += a[i];
}

kernel void select_half(global const float *a, global float *b, uint n) {
  size_t i = get_global_id(0);
  if (a[i] > 0.5f)
    b[i] = a[i];
}

kernel void classify(global const float *a, global float *b, uint n) {
  size_t i = get_global_id(0);
  if (i >= n || a[i] < 0.2f)
    return;
  if (a[i] < 0.6f)
    b[i] += a[n - 1 - i];
  else if (a[i] < 0.9f)
    b[i] = 1;
}

kernel void stencil(global const float *a, global float *b, uint n) {
  int i = get_global_id(0);
  float sum = 0;
  for (int k = max(i - 3, 0); k <= min(i + 3, (int)n - 1); k++)
    sum += a[k];
  b[i] = sum;
}

kernel void gemm(global const float *a, global float *b, uint n) {
  size_t i = get_global_id(0), side = n >> 14;
  float sum = 0;
  for (size_t k = 0; k < side; k++)
    sum += a[i / 1024 * side + k] * a[k * 1024 + i % 1024];
  b[i] = sum;
}

kernel void mandelbrot(global const float *a, global float *b, uint n) {
  size_t i = get_global_id(0);
  float cx = i % 1024 / 400.0f - 2, cy = i / 1024 / 512.0f - 1, x = 0, y = 0;
  int k = 0;
  for (; k < 64 && x * x + y * y < 4; k++) {
    float t = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = t;
  }
  b[i] = k;
}

kernel void reduce(global const float *a, global float *b, uint n) {
  local float part[256];
  size_t l = get_local_id(0);
  part[l] = a[get_global_id(0)];
  for (size_t s = get_local_size(0) / 2; s > 0; s /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < s)
      part[l] += part[l + s];
  }
  if (l == 0)
    b[get_group_id(0)] = part[0];
}

__attribute__((noinline)) uint mix_bits(uint x) {
  for (uint k = x & 3; k > 0; k--)
    x = x * 2654435761u + 1;
  return x;
}

kernel void calls(global const float *a, global float *b, uint n) {
  size_t i = get_global_id(0);
  uint x = as_uint(a[i]);
  for (int k = 0; k < 8; k++)
    switch (x % 5) {
    case 0: x = mix_bits(x) + 7; break;
    case 1: x = x / 3 + k; break;
    case 3: x = mix_bits(~x); break;
    default: x ^= x >> 7;
    }
  b[i] = x;
}

#define STEP(k) if (a[(i + k) % n] > 0.5f + 0.01f * round) b[i] += k;
#define STEP4(k) STEP(k) STEP(k + 1) STEP(k + 2) STEP(k + 3)
#define STEP16(k) STEP4(k) STEP4(k + 4) STEP4(k + 8) STEP4(k + 12)

kernel void branches(global const float *a, volatile global float *b, uint n) {
  uint i = get_global_id(0);
  for (uint round = 0; round <= n >> 20; round++) {
    STEP16(0) STEP16(16) STEP16(32)
  }
}
