/* Each thread keeps some blocks to use again. A malloc and a free for each command
 * would also slow the driver's own, whose heap they share. */
#include "shim.h"

#include <stdlib.h>

enum { MOST_KEPT = 1024 };

static THREAD_LOCAL struct {
  void **first; /* each block begins with a pointer to the next */
  unsigned count;
  bool freed_at_exit;
} kept;

static struct os_exit_hook exit_hook;
static bool has_exit_hook;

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

static void make_exit_hook(void) { has_exit_hook = os_make_exit_hook(&exit_hook, free_kept); }

/* Has the thread's blocks freed when it exits, and returns whether they will be. */
static bool free_at_exit(void) {
  static int once;
  os_once(&once, make_exit_hook);
  kept.freed_at_exit = has_exit_hook && os_arm_exit_hook(&exit_hook);
  return kept.freed_at_exit;
}

void give_block(void *block) {
  if (kept.count == MOST_KEPT || !(kept.freed_at_exit || free_at_exit())) return free(block);
  *(void **)block = kept.first;
  kept.first = block;
  kept.count++;
}
