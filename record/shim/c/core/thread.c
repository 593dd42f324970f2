/* What a process and a thread do at their first call: take an ID and a ring. And what a fork does to both. */
#include "shim.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

struct process this_process;
__thread struct thread self = {.process = NO_PROCESS};

static pthread_key_t exit_key;
static void (*fork_hooks[4])(void);

void lock_process(void) { os_lock(&this_process.lock); }
void unlock_process(void) { os_unlock(&this_process.lock); }

uint32_t new_id(void) { return ADD(session.control->next_id, 1); }

uint64_t next_in_block(struct id_block *block, uint64_t *source) {
  enum { BLOCK = 256 };
  if (block->next == block->end) {
    block->end = ADD(*source, BLOCK);
    block->next = block->end - BLOCK;
  }
  return ++block->next;
}

/* ---- Forks ---- */

void on_fork(void (*forget_parent)(void)) {
  static uint32_t count;
  STORE(fork_hooks[ADD(count, 1) - 1], forget_parent);
}

static void leave_parents_ring(void) {
  if (self.process == NO_PROCESS || attached()) return;
  self = (struct thread){.process = NO_PROCESS, .busy = self.busy, .ignored = self.ignored};
}

/* The wiped page does not help a wrapper that was interrupted by the fork, and some kernels cannot wipe it. */
static void in_forked_child(void) {
  if (this_process.pid != getpid()) this_process = (struct process){0};
  leave_parents_ring();
}

/* ---- Rings ---- */

static struct slot *claim_slot(void) {
  struct control *control = session.control;
  for (uint32_t i = 0; i < control->slot_count; i++) {
    uint32_t free = SLOT_FREE;
    if (LOAD(control->slots[i].state) != SLOT_FREE || !CAS(control->slots[i].state, &free, SLOT_CLAIMED))
      continue;
    for (uint32_t used = LOAD(control->slots_used); used <= i && !CAS(control->slots_used, &used, i + 1);) {
    }
    /* Threads are coming fast: have the rings of those that ended taken back. */
    if (i % 64 == 63) wake_recorder();
    return &control->slots[i];
  }
  return NULL;
}

static void *map_by_descriptor(size_t size, off_t offset) {
  int fd = open_shared(SHARED_MEMORY);
  void *ring = fd < 0 ? NULL : map_shared(fd, size, offset);
  close_quietly(fd);
  return ring;
}

/* With an old size of 0, mremap maps a file again from a page that is mapped, and as far as it is asked
 * to. This steps from the control block to the offset, so as never to take much address space. */
static void *map_from_control(size_t size, off_t offset) {
  const off_t longest_step = 64 << 20;
  char *page = (char *)session.control;
  for (off_t at = 0; at < offset;) {
    off_t step = MIN(offset - at, longest_step);
    char *stretch = (char *)syscall(SYS_mremap, page, 0, step + size, MREMAP_MAYMOVE);
    if (at) syscall(SYS_munmap, page, size);
    if (stretch == MAP_FAILED) return NULL;
    syscall(SYS_munmap, stretch, step);
    page = stretch + step;
    at += step;
  }
  return page;
}

/* A seccomp filter may kill a process for opening a file. Emulators cannot do without the descriptor. */
static void *map_ring(size_t size, off_t offset) {
  if (prctl(PR_GET_SECCOMP) > 0) return map_from_control(size, offset) ?: map_by_descriptor(size, offset);
  return map_by_descriptor(size, offset) ?: map_from_control(size, offset);
}

static bool open_ring(void) {
  struct control *control = session.control;
  struct slot *slot = claim_slot();
  if (!slot) return false;
  self.ring = map_ring(control->ring_bytes, control->rings_offset + (slot - control->slots) * control->ring_bytes);
  if (!self.ring) {
    STORE(slot->state, SLOT_FREE);
    return false;
  }
  madvise(self.ring, control->ring_bytes, MADV_DONTFORK);
  if (!self.id) self.id = new_id();
  self.slot = slot;
  self.pos = self.limit = self.ring;
  self.head = &slot->head;
  self.bias = -(uintptr_t)self.ring;
  slot->process = this_process.id;
  slot->thread = self.id;
  slot->sign = this_process.sign;
  slot->pid = this_process.pid;
  slot->tid = syscall(SYS_gettid);
  STORE(slot->state, SLOT_OPEN);
  pthread_setspecific(exit_key, &self);
  return true;
}

static void close_ring(void *unused) {
  (void)unused;
  if (!attached() || !self.slot) return;
  munmap(self.ring, session.control->ring_bytes);
  STORE(self.slot->state, SLOT_CLOSED);
  self.ring = self.pos = self.limit = NULL;
  self.slot = NULL;
  self.process = NO_PROCESS;
}

/* ---- The first call ---- */

void prepare_process(void) {
  madvise(&this_process, sizeof this_process, MADV_WIPEONFORK);
  pthread_atfork(NULL, NULL, in_forked_child);
  pthread_key_create(&exit_key, close_ring);
  watch_for_exit();
}

/* Locks the byte at this process's ID, for ptirec to watch. The lock belongs to
 * the open file, which a mapping keeps open until the process exits or execs. */
static enum sign_of_life os_show_life(void) {
  struct flock lock = {.l_type = F_WRLCK, .l_start = this_process.id, .l_len = 1};
  int fd = open_shared(SHARED_MEMORY);
  void *page = fd >= 0 && fcntl(fd, F_OFD_SETLK, &lock) == 0 ? map_shared(fd, 1, 0) : NULL;
  close_quietly(fd);
  if (!page) return shares_recorders_pids() ? SIGN_PID : SIGN_NONE;
  madvise(page, 1, MADV_DONTFORK);
  return SIGN_LOCK;
}

static void begin_process(void) {
  session.called = true;
  this_process.pid = getpid();
  this_process.id = new_id();
  this_process.sign = os_show_life();
  collection_was_off = false;
  for (size_t i = 0; i < COUNT(fork_hooks) && fork_hooks[i]; i++) fork_hooks[i]();
  notify_with(NOTICE_BEGAN, program_invocation_short_name, getppid(), this_process.sign);
}

bool attach_thread(void) {
  if (!session_wanted()) return false;
  leave_parents_ring();
  lock_process();
  bool first = !this_process.id;
  if (first) begin_process();
  self.process = this_process.id;
  if (!open_ring()) {
    /* The hooks must still run, to hide what other threads have changed. */
    self.ring = self.pos = self.limit = &self.unread_head;
    ADD(session.control->lost_threads, 1);
  }
  if (first) {
    put_string(0, program_invocation_short_name);
    DESCRIBE(TOPIC_PROCESS, this_process.id, this_process.pid, getppid(), tick());
  }
  unlock_process();
  return true;
}
