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

typedef struct { uint64_t start, duration, args[4]; } slot;

static __thread __attribute__((tls_model("initial-exec"))) volatile slot *ring;
static __thread __attribute__((tls_model("initial-exec"))) uint64_t head;

/* Wraps a function that clstorm's calls and mixed modes use. The last arguments are those to store. */
#define TIME(name, params, args, ...)                                                       \
  int name params {                                                                         \
    static __typeof__(name) *real;                                                          \
    if (!real) real = dlsym(RTLD_NEXT, #name);                                              \
    if (!ring) ring = calloc(SLOTS, sizeof(slot));                                          \
    uint64_t start = ticks();                                                               \
    int status = real args;                                                                 \
    uint64_t end = ticks();                                                                 \
    ring[head++ % SLOTS] = (slot){start, end - start, {__VA_ARGS__}};                       \
    return status;                                                                          \
  }
#define TIME_COUNT(name) TIME(name, (uintptr_t object), (object), object)
#define TIME_QUERY(name)                                                                    \
  TIME(name, (uintptr_t object, unsigned what, size_t room, uintptr_t value, size_t *size), \
       (object, what, room, value, size), object, what, room, value)

TIME(clSetKernelArg, (uintptr_t kernel, unsigned index, size_t size, uintptr_t value),
     (kernel, index, size, value), kernel, index, size, value)
TIME_COUNT(clRetainMemObject)
TIME_COUNT(clReleaseMemObject)
TIME_QUERY(clGetKernelInfo)
TIME_QUERY(clGetMemObjectInfo)
TIME_QUERY(clGetEventInfo)
TIME_QUERY(clGetDeviceInfo)
