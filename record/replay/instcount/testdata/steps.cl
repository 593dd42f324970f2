// Kernels without loops, each with as many branches as its name says, for launches in three dimensions.

#define AT(axis) (get_global_id(axis) - get_global_offset(axis))
#define STEP(s) if (i % (s + 2) == 0) b[i] = s;
#define STEP4(s) STEP(s) STEP(s + 1) STEP(s + 2) STEP(s + 3)
#define STEP8(s) STEP4(s) STEP4(s + 4)
#define KERNEL(name, steps)                                                     \
  kernel void name(global const uint *a, volatile global uint *b) {             \
    uint i = (AT(2) * get_global_size(1) + AT(1)) * get_global_size(0) + AT(0); \
    steps                                                                       \
  }

KERNEL(steps4, STEP4(0))
KERNEL(steps12, STEP4(0) STEP8(4))
KERNEL(steps20, STEP4(0) STEP8(4) STEP8(12))
KERNEL(steps40, STEP8(0) STEP8(8) STEP8(16) STEP8(24) STEP8(32))
