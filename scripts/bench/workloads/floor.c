/* floor: the least that timing one call can cost. Two counter reads and one 48-byte store,
 * with nothing drained, encoded or written. A baseline for the recorder.
 *
 *   cc -O2 -shared -fPIC -o floor.so floor.c
 *   LD_PRELOAD=./floor.so ./clstorm calls 20000000
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef __aarch64__
static inline uint64_t ticks(void) {
  uint64_t t;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(t));
  return t;
}
#else
#include <x86intrin.h>
#define ticks __rdtsc
#endif

enum { SLOTS = 1 << 16 };

typedef int set_arg_fn(void *, unsigned, size_t, const void *);
typedef struct { uint64_t start, duration, args[4]; } slot;

static set_arg_fn *real;
static __thread __attribute__((tls_model("initial-exec"))) volatile slot *ring;
static __thread __attribute__((tls_model("initial-exec"))) uint64_t head;

int clSetKernelArg(void *kernel, unsigned index, size_t size, const void *value) {
  if (!ring) {
    real = (set_arg_fn *)dlsym(RTLD_NEXT, "clSetKernelArg");
    ring = calloc(SLOTS, sizeof(slot));
  }
  uint64_t start = ticks();
  int status = real(kernel, index, size, value);
  uint64_t end = ticks();
  ring[head++ % SLOTS] =
      (slot){start, end - start, {(uintptr_t)kernel, index, size, (uintptr_t)value}};
  return status;
}
