/* Writes to a ring whose reader may move between any two of the writer's looks at it,
 * which a real one does too rarely for a test to see. */
#include "../c/core/shim.h"

#include <stdio.h>
#include <stdlib.h>

enum { WORDS_IN_RING = 512 };

static uint64_t ring[WORDS_IN_RING];
static struct slot reader;
static struct control control = {.ring_bytes = sizeof ring};

static void maybe_read(void) {
  if (rand() % 16 == 0) reader.tail += (uint64_t)rand() % (reader.head - reader.tail + 1) & ~7ull;
}

/* Stands for the futex, on which the writer waits for the reader. */
static long read_all(long number, ...) {
  (void)number;
  reader.tail = reader.head;
  return 0;
}

#undef LOAD
#define LOAD(x) (maybe_read(), (x))
#define syscall read_all
#include "../c/core/ring.c"

struct session session = {.control = &control};
__thread struct thread self;

bool os_recorder_is_alive(void) { return true; }

int main(void) {
  self = (struct thread){.pos = ring, .limit = ring, .ring = ring, .head = &reader.head, .bias = -(uintptr_t)ring, .slot = &reader};
  for (int record = 0; record < 2000000; record++) {
    size_t words = 1 + rand() % 20;
    uint64_t *end = reserve(words) + words;
    if (end > self.limit || self.limit > ring + WORDS_IN_RING || (uintptr_t)self.limit + self.bias > reader.tail + sizeof ring) {
      printf("record %d: the writer may go to word %td, past the ring or into what is unread\n", record, self.limit - ring);
      return 1;
    }
    publish(end);
  }
  return 0;
}
