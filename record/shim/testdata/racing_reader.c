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

/* The part of os.h that ring.c calls. When the writer waits, the reader catches up. */
bool os_wait_on(uint32_t *word, uint32_t value, uint64_t ns) {
  (void)word, (void)value, (void)ns;
  reader.tail = reader.head;
  return true;
}
void os_wake(uint32_t *word) { (void)word; }
bool os_recorder_is_alive(void) { return true; }

#undef LOAD
#define LOAD(x) (maybe_read(), (x))
#include "../c/core/ring.c"

struct session session = {.control = &control};
THREAD_LOCAL struct thread self;

int main(void) {
  self = (struct thread){
      .pos = ring, .limit = ring, .ring = ring, .head = &reader.head, .bias = -(uintptr_t)ring, .slot = &reader};
  for (int record = 0; record < 2000000; record++) {
    size_t words = 1 + rand() % 20;
    uint64_t *end = reserve(words) + words;
    bool past_ring = self.limit > ring + WORDS_IN_RING;
    bool into_unread = (uintptr_t)self.limit + self.bias > reader.tail + sizeof ring;
    if (end > self.limit || past_ring || into_unread) {
      printf("record %d: the writer may go to word %td, past the ring or into what is unread\n", record,
             self.limit - ring);
      return 1;
    }
    publish(end);
  }
  return 0;
}
