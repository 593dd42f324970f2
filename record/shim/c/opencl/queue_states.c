/* How long a struct queue lives, and which of them have pending commands.
 *
 * 1. A queue outlives the program's last reference to it: its commands run on, and an event or a command
 *    buffer can give its handle back. So its state stays while it has users or pending commands.
 * 2. After that the state's memory is only ever used for another queue. A thread that still has
 *    the old pointer at worst collects another queue's commands, which is always allowed.
 * 3. The lists are changed under lock_process, and the busy list is read without it. A queue that leaves
 *    that list keeps its link, and one that joins goes to the front, so a reader never misses a queue. */
#include "opencl.h"

#include <stdlib.h>

static struct queue *all, *spare, *busy;

static void forget_after_fork(void) {
  busy = NULL;
  for (struct queue *q = all; q; q = q->next) {
    q->listed = false;
    forget_parents_commands(q);
  }
}

static struct queue *allocate(void) {
  struct queue *q = calloc(1, sizeof *q);
  if (!q) return NULL;
  prepare_queue(q);
  q->next = all;
  STORE(all, q);
  return q;
}

struct queue *new_queue(struct object *entry) {
  static bool registered;
  if (!SWAP(registered, true)) {
    /* This exit handler is registered after the driver has started, so it runs before the driver's own. */
    atexit(collect_at_exit);
    on_fork(forget_after_fork);
  }
  lock_process();
  struct queue *q = spare ? spare : allocate();
  if (q) {
    spare = q->next_spare;
    q->entry = entry;
    entry->owner = use_queue(q);
    STORE(entry->state, q);
  }
  unlock_process();
  return q;
}

static bool is_unused(struct queue *q) { return !LOAD(q->users) && !LOAD(q->count); }

void recycle_if_unused(struct queue *q) {
  if (!is_unused(q)) return;
  lock_process();
  if (q->entry && is_unused(q)) {
    /* The driver may have given the address to another object already. */
    void *ours = q;
    CAS(q->entry->state, &ours, NULL);
    q->entry = NULL;
    q->next_spare = spare;
    STORE(spare, q);
  }
  unlock_process();
}

void list_as_busy(struct queue *q) {
  lock_process();
  if (!q->listed) {
    STORE(q->next_busy, busy);
    STORE(busy, q);
    STORE(q->listed, true);
  }
  unlock_process();
}

/* An enqueue raises the count and then reads the flag. This clears
 * the flag and then reads the count, so one of the two sees the other. */
static void unlist_idle_queues(void) {
  lock_process();
  for (struct queue **link = &busy; *link;) {
    struct queue *q = *link;
    (void)SWAP(q->listed, false);
    if (__atomic_load_n(&q->count, __ATOMIC_SEQ_CST)) {
      STORE(q->listed, true);
      link = &q->next_busy;
    } else {
      STORE(*link, q->next_busy);
    }
  }
  unlock_process();
}

/* A few idle queues stay listed, or a program that waits for each command would list its queue at each enqueue. */
void each_busy_queue(void (*visit)(struct queue *q)) {
  enum { MOST_IDLE = 8 };
  size_t idle = 0;
  for (struct queue *q = LOAD(busy); q; q = LOAD(q->next_busy)) {
    if (LOAD(q->count))
      visit(q);
    else
      idle++;
  }
  if (idle > MOST_IDLE) unlist_idle_queues();
}
