/* Writing records to the thread's ring. layout.h lists the records. */
#pragma once
#include "layout.h"
#include "thread.h"

/* Moves self.pos and self.limit so that the words fit between them. It waits for ptirec if the ring is full. */
void make_room(size_t words);
void wake_recorder(void);
/* These two append to an item of the next LEAVE or DESCRIBE record. */
void put_data(unsigned item, const void *data, size_t size);
void put_string(unsigned item, const char *text);
void put_mark(unsigned kind, uint64_t start, uint64_t end);

#define HEADER(kind, a, b, c) \
  ((uint64_t)(kind) | (uint64_t)(a) << 8 | (uint64_t)(b) << 16 | (uint64_t)(uint32_t)(c) << 32)
/* Expands to two arguments: an array of the values, and their number. */
#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, COUNT(((const uint64_t[]){__VA_ARGS__}))
/* No driver may be called between a description's items and this, since a callback's records would take them. */
#define DESCRIBE(topic, ...) describe(topic, WORDS(__VA_ARGS__))

/* The ring's cache lines were last read by ptirec, on another core. Asking for them 1 KiB early hides the wait. */
INLINE void prefetch_ahead(const uint64_t *w) {
#if defined(__x86_64__)
  __asm__("prefetchw 1024(%0)" : : "r"(w));
#else
  __builtin_prefetch(w + 128, 1);
#endif
}

/* Returns where to write a record of at most that many words. */
INLINE uint64_t *reserve(size_t words) {
  if (UNLIKELY(self.pos + words > self.limit)) make_room(words);
  prefetch_ahead(self.pos);
  if (words > 8) prefetch_ahead(self.pos + 8);
  return self.pos;
}

/* Lets ptirec read everything up to end. */
INLINE void publish(uint64_t *end) {
  self.pos = end;
  STORE(*self.head, (uintptr_t)end + self.bias);
}

static inline void put(uint64_t header, const void *words, size_t count) {
  uint64_t *w = reserve(1 + count);
  w[0] = header;
  memcpy(w + 1, words, count * sizeof *w);
  publish(w + 1 + count);
}

INLINE void describe(enum topic topic, const uint64_t *values, size_t count) {
  self.did_slow_work = true;
  put(HEADER(RECORD_DESCRIBE, topic, 0, count), values, count);
}
