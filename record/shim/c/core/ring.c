/* The writing side of a ring. record/ring has the invariants. */
#include "shim.h"

/* Every reservation leaves room for the mark that records a stall. */
enum { MARK_WORDS = 3 };

void wake_recorder(void) {
  uint32_t *sleeping = &session.control->sleeping;
  if (LOAD(*sleeping) && SWAP(*sleeping, 0)) os_wake(sleeping);
}

static void stop_recording(void) { session.gated = session.stopped = true; }

/* Returns once ptirec has consumed up to the given byte, has stopped recording, or is gone. */
static void wait_for(struct slot *slot, uint64_t wanted) {
  enum { TIMEOUT_NS = 100 * 1000 * 1000 };
  while (!session.stopped) {
    (void)SWAP(slot->waiting, 1);
    if (__atomic_load_n(&slot->tail, __ATOMIC_SEQ_CST) >= wanted) return;
    wake_recorder();
    bool woken = os_wait_on(&slot->waiting, 1, TIMEOUT_NS);
    if (!woken && (LOAD(session.control->stopped) || !os_recorder_is_alive())) stop_recording();
  }
}

/* Points the thread at a scratch buffer. Nobody reads it, so it does no harm that all threads share it. */
static void discard(void) {
  static uint64_t scratch[PIECE_BYTES / sizeof(uint64_t) + 64];
  self.head = &self.unread_head;
  self.pos = scratch;
  self.limit = scratch + COUNT(scratch);
}

void make_room(size_t words) {
  struct slot *slot = self.slot;
  if (LOAD(session.control->stopped)) stop_recording();
  if (!slot || session.stopped) return discard();

  int saved = errno;
  const uint64_t size = session.control->ring_bytes;
  uint64_t head = (uintptr_t)self.pos + self.bias;
  uint64_t offset = (uintptr_t)self.pos - (uintptr_t)self.ring;
  uint64_t need = (words + MARK_WORDS) * sizeof(uint64_t);
  bool wrap = offset + need > size;
  uint64_t start = wrap ? head + size - offset : head;

  uint64_t stalled = 0;
  if (start + need > LOAD(slot->tail) + size) {
    stalled = tick();
    publish(self.pos);
    /* Wait until a quarter of the ring is free, or every record from here on would wait again. */
    wait_for(slot, start + need + size / 4 - size);
  } else if (head - LOAD(slot->tail) >= size / 4 * 3) {
    wake_recorder();
  }
  errno = saved;
  if (session.stopped) return discard();

  if (wrap) {
    if (offset < size) *self.pos = RECORD_WRAP;
    self.pos = self.ring;
    self.bias += size;
    offset = 0;
  }
  /* Come back within an eighth of the ring, to see whether ptirec needs waking. */
  uint64_t room = MIN(size - offset, LOAD(slot->tail) + size - start);
  room = MIN(room, need + size / 8);
  self.limit = self.pos + room / sizeof(uint64_t);
  if (stalled) put_mark(MARK_STALL, stalled, tick());
}

void put_data(unsigned item, const void *data, size_t size) {
  for (size_t done = 0; done < size && !session.stopped; done += PIECE_BYTES) {
    size_t piece = MIN(size - done, (size_t)PIECE_BYTES);
    size_t words = 1 + (piece + 7) / 8;
    uint64_t *w = reserve(words);
    w[0] = HEADER(RECORD_DATA, item, 0, piece);
    copy_unsanitized(w + 1, (const char *)data + done, piece);
    publish(w + words);
  }
}

void put_string(unsigned item, const char *text) {
  if (text) put_data(item, text, strlen(text));
}

void put_mark(unsigned kind, uint64_t start, uint64_t end) {
  put(HEADER(RECORD_MARK, kind, 0, 0), WORDS(start, end));
}
