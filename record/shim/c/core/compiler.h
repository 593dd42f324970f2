/* Short names for what the shim needs from the compiler beyond standard C. GCC and Clang have it on every system. */
#pragma once
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
/* For code that runs before a sanitizer is ready to check anything, or that reads past a variable on purpose. */
#define NO_SANITIZE __attribute__((no_sanitize("address", "undefined")))

/* Atomic operations. ADD returns the new value and SWAP the old one. CAS is compare-and-swap: it returns whether it
 * stored v, and otherwise leaves the value that it found in *expected. */
#define LOAD(x) __atomic_load_n(&(x), __ATOMIC_ACQUIRE)
#define STORE(x, v) __atomic_store_n(&(x), v, __ATOMIC_RELEASE)
#define ADD(x, v) __atomic_add_fetch(&(x), v, __ATOMIC_ACQ_REL)
#define SWAP(x, v) __atomic_exchange_n(&(x), v, __ATOMIC_SEQ_CST)
#define CAS(x, expected, v) __atomic_compare_exchange_n(&(x), expected, v, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

#define COUNT(array) (sizeof(array) / sizeof *(array))
/* Each argument is evaluated once, since it may be a LOAD of what another process changes. */
#define MIN(a, b) ({ __auto_type a_ = (a); __typeof__(a_ + (b)) b_ = (b); a_ < b_ ? a_ : b_; })

/* This is strnlen, which standard C lacks. */
static inline size_t bounded_length(const char *text, size_t most) {
  const char *end = memchr(text, 0, most);
  return end ? (size_t)(end - text) : most;
}

static inline bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}
