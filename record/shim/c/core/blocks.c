/* Each thread keeps some blocks to use again. A malloc and a free for each command
 * would also slow the driver's own, whose heap they share. */
#include "shim.h"

#include <pthread.h>
#include <stdlib.h>

enum { MOST_KEPT = 1024 };

static __thread __attribute__((tls_model("initial-exec"))) struct {
  void **first; /* each block begins with a pointer to the next */
  unsigned count;
  bool freed_at_exit;
} kept;

static pthread_key_t exit_key;
static bool has_exit_key;

void *take_block(void) {
  void **block = kept.first;
  if (!block) return malloc(BLOCK_BYTES);
  kept.first = *block;
  kept.count--;
  return block;
}

static void free_kept(void *unused) {
  (void)unused;
  while (kept.first) free(take_block());
  kept.freed_at_exit = false;
}

static void make_exit_key(void) { has_exit_key = pthread_key_create(&exit_key, free_kept) == 0; }

static bool free_at_exit(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_exit_key);
  return kept.freed_at_exit = has_exit_key && pthread_setspecific(exit_key, &kept) == 0;
}

void give_block(void *block) {
  if (kept.count == MOST_KEPT || !(kept.freed_at_exit || free_at_exit())) return free(block);
  *(void **)block = kept.first;
  kept.first = block;
  kept.count++;
}
