/* Locks and waiting, on futexes. Unlike a pthread mutex, this lock is free when its memory is wiped, is no
 * point of cancellation, and does not show to ThreadSanitizer as a lock of the program's. */
#include "linux.h"

#include <linux/futex.h>

enum { FREE, HELD, CONTENDED };

/* The deadline is on CLOCK_MONOTONIC, or NULL for none. */
static bool take_by(struct os_lock *lock, const struct timespec *deadline) {
  int saved = errno;
  bool late = false;
  while (!late && SWAP(lock->state, CONTENDED) != FREE) {
    long result = syscall(SYS_futex, &lock->state, FUTEX_WAIT_BITSET_PRIVATE, CONTENDED, deadline, NULL,
                          FUTEX_BITSET_MATCH_ANY);
    late = result < 0 && errno == ETIMEDOUT;
  }
  errno = saved;
  return !late;
}

static bool take_if_free(struct os_lock *lock) {
  uint32_t expected = FREE;
  return CAS(lock->state, &expected, HELD);
}

void os_lock(struct os_lock *lock) {
  if (!take_if_free(lock)) take_by(lock, NULL);
}

bool os_lock_within(struct os_lock *lock, uint64_t ns) {
  if (take_if_free(lock)) return true;
  struct timespec deadline = to_timespec(os_monotonic_ns() + ns);
  return take_by(lock, &deadline);
}

void os_unlock(struct os_lock *lock) {
  if (SWAP(lock->state, FREE) == CONTENDED) syscall(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

bool os_wait_on(uint32_t *word, uint32_t value, uint64_t ns) {
  struct timespec timeout = to_timespec(ns);
  return syscall(SYS_futex, word, FUTEX_WAIT, value, &timeout, NULL, 0) == 0 || errno == EAGAIN;
}

void os_wake(uint32_t *word) { syscall(SYS_futex, word, FUTEX_WAKE, 1, NULL, NULL, 0); }
