/* The shim's own lock. Unlike a pthread mutex it is free when its memory is wiped, is no
 * point of cancellation, and does not show to ThreadSanitizer as a lock of the program's. */
#include "../../core/shim.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum { FREE, HELD, AWAITED };

/* The deadline is on CLOCK_MONOTONIC, or NULL for none. */
static bool take_by(struct os_lock *lock, const struct timespec *deadline) {
  int saved = errno;
  bool late = false;
  while (!late && SWAP(lock->state, AWAITED) != FREE) {
    long result = syscall(SYS_futex, &lock->state, FUTEX_WAIT_BITSET_PRIVATE, AWAITED, deadline, NULL,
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
  struct timespec deadline;
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  ns += deadline.tv_nsec;
  deadline.tv_sec += ns / 1000000000;
  deadline.tv_nsec = ns % 1000000000;
  return take_by(lock, &deadline);
}

void os_unlock(struct os_lock *lock) {
  if (SWAP(lock->state, FREE) == AWAITED) syscall(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}
