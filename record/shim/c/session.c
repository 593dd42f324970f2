/* Joining ptirec's shared memory, as a process and as a thread.
 *
 * The environment names two of ptirec's descriptors, which are opened through
 * /proc whenever they are needed: a program may close any that it inherits. */
#include "shim.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

struct session session;
struct process this_process;
__thread struct thread self = {.process = NO_PROCESS};

struct door {
  char path[48];
  unsigned long long inode; /* tells ptirec's file from that of a later owner of its pid */
};
static struct door memory_door, notice_door;

static pthread_key_t exit_key;
static bool unreachable;
static void (*fork_hooks[4])(void);

bool session_wanted(void) {
  if (memory_door.inode) return true;
  /* Not getenv: bash has one of its own, which does not work this early. */
  for (char **entry = environ; entry && *entry; entry++)
    if (strncmp(*entry, "PTITRACE_SESSION=", 17) == 0)
      return sscanf(*entry + 17, "%47[^,],%llu,%47[^,],%llu", notice_door.path, &notice_door.inode,
                    memory_door.path, &memory_door.inode) == 4;
  return false;
}

/* The program may change its environment before its first call. */
__attribute__((constructor(101))) static void read_environment(void) {
  int saved = errno;
  session_wanted();
  errno = saved;
}

static bool door_is_ours(const struct door *door) {
  struct stat st;
  if (stat(door->path, &st) < 0) return false;
  errno = ENOENT;
  return st.st_ino == door->inode;
}

/* Raw system calls, because libc's are points at which a thread can be cancelled. */
static int open_door(const struct door *door) {
  if (!door_is_ours(door)) return -1;
  return syscall(SYS_openat, AT_FDCWD, door->path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
}

/* A process that is dead but not yet reaped still has its folder in /proc, and a size of 0. */
static bool recorder_is_zombie(void) {
  char path[sizeof memory_door.path + sizeof "statm"], size = 0;
  const char *end = strstr(memory_door.path, "fd/");
  snprintf(path, sizeof path, "%.*sstatm", end ? (int)(end - memory_door.path) : 0, memory_door.path);
  int fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  syscall(SYS_read, fd, &size, 1);
  syscall(SYS_close, fd);
  return size == '0';
}

bool recorder_alive(void) {
  if (door_is_ours(&memory_door)) return true;
  /* A process that has given up its rights may not look, and only root may look into a zombie. */
  return errno != ENOENT && errno != ESRCH && !recorder_is_zombie();
}

/* Changes no memory but its own stack's, so that it can run after vfork. */
void notify(enum notice kind, const char *text) {
  int saved = errno;
  int fd = session_wanted() ? open_door(&notice_door) : -1;
  if (fd >= 0) {
    struct notice_message message = {.kind = kind, .pid = getpid()};
    if (text) memcpy(message.text, text, strnlen(text, sizeof message.text - 1));
    syscall(SYS_write, fd, &message, sizeof message);
    syscall(SYS_close, fd);
  }
  errno = saved;
}

uint32_t new_id(void) { return ADD(session.control->next_id, 1); }

uint64_t next_in_block(struct id_block *block, uint64_t *source) {
  enum { BLOCK = 256 };
  if (block->next == block->end) {
    block->end = ADD(*source, BLOCK);
    block->next = block->end - BLOCK;
  }
  return ++block->next;
}

static void *map(int fd, size_t size, off_t offset) {
  void *p = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
  if (p == MAP_FAILED) return NULL;
  madvise(p, size, MADV_DONTDUMP);
  return p;
}

static void detach_thread(void *unused) {
  (void)unused;
  if (!attached() || !self.slot) return;
  munmap(self.ring, session.control->ring_bytes);
  STORE(self.slot->state, SLOT_CLOSED);
  self.ring = self.pos = self.limit = NULL;
  self.slot = NULL;
  self.process = NO_PROCESS;
}

void lock_process(void) { take_lock(&this_process.lock); }
void unlock_process(void) { drop_lock(&this_process.lock); }

void on_fork(void (*forget_parent)(void)) {
  static uint32_t count;
  STORE(fork_hooks[ADD(count, 1) - 1], forget_parent);
}

static void leave_parents_ring(void) {
  if (self.process == NO_PROCESS || attached()) return;
  self = (struct thread){.process = NO_PROCESS, .busy = self.busy, .ignored = self.ignored};
}

static void in_forked_child(void) {
  if (this_process.pid != getpid()) this_process = (struct process){0};
  leave_parents_ring();
}

__attribute__((constructor(101))) static void prepare_for_forks(void) {
  int saved = errno;
  madvise(&this_process, sizeof this_process, MADV_WIPEONFORK);
  pthread_atfork(NULL, NULL, in_forked_child);
  errno = saved;
}

static bool map_control(int fd) {
  struct control head;
  if (syscall(SYS_pread64, fd, &head, sizeof head, 0) != sizeof head) return false;
  if (!(session.control = map(fd, head.rings_offset, 0))) return false;
  session.use_counter = head.use_counter;
  session.host_only = head.host_only;
  session.capture = head.capture;
  session.gated = head.conditional;
  pthread_key_create(&exit_key, detach_thread);
  return true;
}

/* Locks the byte at this process's ID, for ptirec to watch. The lock belongs to
 * the open file, which a mapping keeps open until the process exits or execs. */
static bool show_life(void) {
  struct flock lock = {.l_type = F_WRLCK, .l_start = this_process.id, .l_len = 1};
  int fd = open_door(&memory_door);
  if (fd < 0) return false;
  void *page = fcntl(fd, F_OFD_SETLK, &lock) == 0 ? map(fd, 1, 0) : NULL;
  if (page) madvise(page, 1, MADV_DONTFORK);
  syscall(SYS_close, fd);
  return page != NULL;
}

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

static bool open_ring(int fd) {
  struct control *control = session.control;
  struct slot *slot = claim_slot();
  if (!slot) return false;
  self.ring = map(fd, control->ring_bytes, control->rings_offset + (slot - control->slots) * control->ring_bytes);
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
  slot->locked = this_process.shows_life;
  slot->pid = getpid();
  slot->tid = syscall(SYS_gettid);
  STORE(slot->state, SLOT_OPEN);
  pthread_setspecific(exit_key, &self);
  return true;
}

bool attach_thread(void) {
  if (LOAD(unreachable) || !session_wanted()) return false;
  leave_parents_ring();
  lock_process();
  int fd = open_door(&memory_door);
  if (session.control || (fd >= 0 && map_control(fd))) {
    bool first = !this_process.id;
    if (first) {
      this_process.id = new_id();
      this_process.pid = getpid();
      this_process.shows_life = show_life();
      collection_was_off = false;
      for (size_t i = 0; i < COUNT(fork_hooks) && fork_hooks[i]; i++) fork_hooks[i]();
    }
    self.process = this_process.id;
    if (fd < 0 || !open_ring(fd)) {
      /* The hooks must still run, to hide what other threads have changed. */
      self.ring = self.pos = self.limit = &self.unread_head;
      ADD(session.control->lost_threads, 1);
    }
    if (first) {
      put_string(0, program_invocation_short_name);
      DESCRIBE(TOPIC_PROCESS, this_process.id, getpid(), getppid(), tick());
    }
  } else {
    notify(NOTICE_LOST, "it could not map the recorder's memory");
    STORE(unreachable, true);
  }
  if (fd >= 0) syscall(SYS_close, fd);
  unlock_process();
  return self.ring != NULL;
}
