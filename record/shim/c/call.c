#include "shim.h"

#include <sys/syscall.h>
#include <sys/uio.h>

/* How much is kept of an argument that the driver refused. */
enum { REFUSED_BYTES = 1024 };

void *begin_slowly(struct call *c, const void *caller, bool *track) {
  int saved = errno;
  /* A call that is no deeper in the stack than the busy one cannot be inside
   * it: the program left that one by longjmp or an exception. */
  if (self.busy && (uintptr_t)c >= (uintptr_t)self.busy) {
    self.busy = NULL;
    self.depth = 0;
  }
  struct call *outer = self.busy;
  self.busy = c;
  c->entered = false;
  if (!LOAD(c->lib->fn[c->function])) link_library(c->function, caller);
  void *real = LOAD(c->lib->fn[c->function]);
  *track = real && !outer && (self.ring || attach_thread());
  self.busy = outer;
  errno = saved;
  return real;
}

void mark_bookkeeping(struct call *c, uint64_t start) {
  self.laboured = false;
  if (!c->on) return;
  uint64_t now = tick();
  if (now - start >= LOAD(session.control->brief_ticks)) put_mark(MARK_BOOKKEEPING, start, now);
}

size_t peek(void *to, const void *from, size_t size) {
  int saved = errno;
  /* The kernel copies a range whole or not at all, so go page by page. */
  size_t done = 0;
  while (from && done < size) {
    uintptr_t at = (uintptr_t)from + done;
    size_t piece = MIN(size - done, 4096 - at % 4096);
    struct iovec local = {(char *)to + done, piece}, remote = {(void *)at, piece};
    /* By thread, since the pid stops leading to memory once the main thread has ended. */
    if (process_vm_readv(syscall(SYS_gettid), &local, 1, &remote, 1, 0) != (ssize_t)piece) break;
    done += piece;
  }
  errno = saved;
  return done;
}

size_t peek_pairs(uint64_t to[MAX_LIST_WORDS], const void *list) {
  size_t words = peek(to, list, MAX_LIST_WORDS * sizeof *to) / sizeof *to;
  for (size_t i = 0; i < words; i += 2)
    if (!to[i]) return i + 1;
  return 0;
}

static struct kept keep_readable(unsigned index, const void *data, size_t size) {
  struct kept kept = {0};
  if (size > sizeof kept.bytes) {
    put_data(index, data, MIN(size, (size_t)MAX_DATA));
  } else {
    kept.size_plus_1 = size + 1;
    memcpy(&kept.bytes, data, size);
  }
  return kept;
}

struct kept keep_slowly(struct call *c, unsigned index, const void *data, size_t size) {
  char copy[REFUSED_BYTES];
  if (!c->status) return keep_readable(index, data, size);
  return size <= sizeof copy && peek(copy, data, size) == size ? keep_readable(index, copy, size) : (struct kept){0};
}

struct kept keep_string(struct call *c, unsigned index, const char *text) {
  char copy[REFUSED_BYTES];
  if (text && !c->status) return keep_readable(index, text, strnlen(text, MAX_DATA));
  size_t size = peek(copy, text, sizeof copy);
  return size ? keep_readable(index, copy, strnlen(copy, size)) : (struct kept){0};
}

struct kept keep_pairs(struct call *c, unsigned index, const uint64_t *list) {
  uint64_t copy[MAX_LIST_WORDS];
  size_t words = peek_pairs(copy, list);
  (void)c;
  return words ? keep_readable(index, copy, words * sizeof *copy) : (struct kept){0};
}

struct callback_frame callback_begins(void) {
  struct callback_frame frame = {self.busy, self.depth, session.process};
  if (self.busy && self.busy->entered && self.depth < UINT8_MAX) self.depth++;
  self.busy = NULL;
  self.callbacks++;
  return frame;
}

void callback_ends(struct callback_frame frame) {
  /* If the callback forked, the wrapper around it still needs a ring to finish in. */
  if (frame.busy && !self.ring) attach_thread();
  self.busy = frame.busy;
  self.callbacks -= self.callbacks > 0;
  self.depth = frame.process == session.process ? frame.depth : 0;
}

struct call *errand_begins(struct call *c, struct library *lib) {
  struct call *outer = self.busy;
  *c = (struct call){.lib = lib, .entered = outer && outer->entered};
  hooks_begin(c);
  self.busy = c;
  if (!self.ring) attach_thread();
  return outer;
}

void errand_ends(struct call *c, struct call *outer) {
  self.busy = outer;
  hooks_end(c);
}
