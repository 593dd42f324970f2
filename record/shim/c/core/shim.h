/* The part of the recorder that runs inside the traced process. It formats
 * nothing, sums nothing, starts no thread, handles no signal and never aborts. */
#pragma once
#define _GNU_SOURCE
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)
#include "../generated/api.h"
#include "layout.h"

#define EXPORT __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
/* In a sanitized build of the shim, the sanitizer calls dlsym before it is ready to check anything. */
#define NO_SANITIZE __attribute__((no_sanitize("address", "undefined")))
#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
#define LOAD(x) __atomic_load_n(&(x), __ATOMIC_ACQUIRE)
#define STORE(x, v) __atomic_store_n(&(x), v, __ATOMIC_RELEASE)
#define ADD(x, v) __atomic_add_fetch(&(x), v, __ATOMIC_ACQ_REL)
#define SWAP(x, v) __atomic_exchange_n(&(x), v, __ATOMIC_SEQ_CST)
#define CAS(x, expected, v) \
  __atomic_compare_exchange_n(&(x), expected, v, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
#if defined(__x86_64__)
#define LARGEST_PAGE 4096
#else
#define LARGEST_PAGE 65536
#endif
#define COUNT(array) (sizeof(array) / sizeof *(array))
/* Each argument is evaluated once: it may be a LOAD of what another process changes. */
#define MIN(a, b) ({ __auto_type a_ = (a); __typeof__(a_ + (b)) b_ = (b); a_ < b_ ? a_ : b_; })

/* ---- os/linux/lock.c ---- */

/* All zeros is a lock that is free. */
struct os_lock {
  uint32_t state;
};

void os_lock(struct os_lock *lock);
bool os_lock_within(struct os_lock *lock, uint64_t ns);
void os_unlock(struct os_lock *lock);

#include "memory.h"

/* Defines a function of libc's, inside which NEXT(name) is the real one. That is
 * looked up at the start, since dlsym is not safe between fork and exec. */
#define HOOK(type, name, params)                                                                  \
  static __typeof__(name) *next_##name;                                                           \
  __attribute__((constructor)) static void find_##name(void) { next_##name = next_symbol(#name); } \
  EXPORT type name params
#define NEXT(name) (next_##name ?: (find_##name(), next_##name))

/* ---- os/linux/session.c: this process's tie to ptirec ---- */

#define SESSION_VARIABLE "PTITRACE_SESSION="

struct session {
  struct control *control; /* NULL if the process is not being recorded */
  bool use_counter, host_only, stopped;
  bool gated;       /* conditional or stopped: not every call is recorded */
  bool called;      /* this process, or one that it was forked from, has made a call */
  uint32_t capture; /* names ptirec's socket for captures, or is 0 if it wants none */
  char variable[256];
};
extern struct session session;

bool session_wanted(void);
/* Returns a new descriptor, which is closed on exec, or -1. */
int open_shared(enum shared_file file);
void *map_shared(int fd, size_t size, off_t offset);
/* Leaves errno alone, and does nothing for -1. */
void close_quietly(int fd);
bool memory_is_within_reach(void);
bool shares_recorders_pids(void);
bool os_recorder_is_alive(void);

/* ---- notice.c, os/linux/environment.c, os/linux/ending.c ---- */

void notify_with(enum notice_kind kind, const char *text, int32_t other, int32_t status);
static inline void notify(enum notice_kind kind, const char *text) { notify_with(kind, text, 0, 0); }
/* As much of the end of a path as a notice holds. */
const char *path_tail(const char *path);
/* Wakes ptirec and sleeps briefly. Returns false instead if it is gone, or has had two seconds. */
bool sleep_for_recorder(int naps_so_far);
/* The prefix is a name and its "=". */
char **find_variable(char *const *env, const char *prefix);
void hide_added_variables(void);
void watch_for_exit(void);

/* ---- thread.c ---- */

/* The kernel gives a child this page full of zeros, however the child was made. So a child
 * finds its locks free, and knows at its first call that the rest of our memory is its parent's. */
extern struct __attribute__((aligned(LARGEST_PAGE))) process {
  uint32_t id; /* 0 until the first call */
  pid_t pid;
  enum sign_of_life sign;
  struct os_lock lock, table_lock;
} this_process;

/* A stretch of machine code. */
struct segment {
  uintptr_t start, end;
  bool executable; /* it is the main program's */
};

struct id_block {
  uint64_t next, end;
};

struct thread {
  struct library *route; /* set by a thunk for the wrapper that it jumps to; os/linux/entry.S needs it first */
  struct call *busy;     /* while set, API calls are the driver's or ours, not the program's */
  const void *caller;    /* where the busy call returns to, while the driver has it; else NULL */
  struct call *interrupting; /* a call that the program has made while the driver had another */
  uint32_t process;          /* the process that the rest belongs to, or NO_PROCESS */
  uint64_t *pos, *limit; /* words from pos to limit can be written without a check */
  uint64_t *head, bias;  /* where to publish, and what turns pos into a byte count */
  uint64_t *ring;
  struct slot *slot; /* NULL if what this thread writes is thrown away */
  uint32_t id, depth;
  uint32_t callbacks; /* how many of the program's it is inside */
  bool collecting;
  bool did_slow_work; /* a hook has done what may take long. Hot wrappers read the clock again only then */
  int ignored; /* how many times over ThreadSanitizer has been reported to look away */
  uint64_t random, unread_head;
  struct segment nested_caller; /* where the last call inside another came from */
  struct id_block commands, objects;
};
extern __thread struct thread self __attribute__((tls_model("initial-exec")));

#define NO_PROCESS UINT32_MAX

/* False until attach_thread, and again in a child process. */
INLINE bool attached(void) { return self.process == this_process.id; }

/* Has forget_parent called at the first call of each child process, before any hook. */
void on_fork(void (*forget_parent)(void));

void prepare_process(void);
/* Every thread takes this lock before its first call. No driver may be called under it. */
void lock_process(void);
void unlock_process(void);
bool attach_thread(void);
uint32_t new_id(void);
uint64_t next_in_block(struct id_block *block, uint64_t *source);

INLINE uint64_t tick(void) {
  if (LIKELY(session.use_counter)) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t count;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(count));
    return count;
#endif
  }
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* ---- ring.c: writing records ---- */

void make_room(size_t words);
void wake_recorder(void);
void put_data(unsigned item, const void *data, size_t size);
void put_string(unsigned item, const char *text);
void put_mark(unsigned kind, uint64_t start, uint64_t end);

#define HEADER(kind, a, b, c) \
  ((uint64_t)(kind) | (uint64_t)(a) << 8 | (uint64_t)(b) << 16 | (uint64_t)(uint32_t)(c) << 32)
#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, COUNT(((const uint64_t[]){__VA_ARGS__}))
/* No driver may be called between a description's items and this. */
#define DESCRIBE(topic, ...) describe(topic, WORDS(__VA_ARGS__))

/* ptirec's core has read the ring's lines since we last wrote them. Asking for them early hides the wait. */
INLINE void claim_ahead(const uint64_t *w) {
#if defined(__x86_64__)
  __asm__("prefetchw 1024(%0)" : : "r"(w));
#else
  __builtin_prefetch(w + 128, 1);
#endif
}

INLINE uint64_t *reserve(size_t words) {
  if (UNLIKELY(self.pos + words > self.limit)) make_room(words);
  claim_ahead(self.pos);
  if (words > 8) claim_ahead(self.pos + 8);
  return self.pos;
}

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

/* ---- blocks.c: malloc and free, for what is needed once for each command ---- */

enum { BLOCK_BYTES = 40 };
void *take_block(void);
void give_block(void *block);

#include "table.h"

/* ---- objects.c: the lives of the program's objects ---- */

INLINE struct object *find(const void *handle) { return lookup(HANDLES, (uintptr_t)handle); }

static inline struct object *find_typed(const void *handle, enum object_type type) {
  struct object *o = find(handle);
  return o && o->type == type ? o : NULL;
}

/* Starts an entry for a handle that the program holds no counted reference to. When a driver
 * reuses an address, so do we. This and created return NULL only when memory has run out. */
struct object *adopt(const void *handle, enum object_type type, enum backend backend);
struct object *created(struct call *c, const void *handle, enum object_type type, uint64_t size);
void retained(struct call *c, struct object *o, enum object_type type);
void releasing(struct call *c, struct object *o, enum object_type type);
void released(struct call *c);
void describe_program(struct object *program, enum origin origin);
void name_kernel(struct object *kernel, struct object *program, const char *name);

/* ---- library.c, os/linux/dl.c, os/linux/rebind.c: finding the real functions, and being found ---- */

struct library {
  void *fn[FUNCTION_COUNT];
  void *thunk[FUNCTION_COUNT];
  const void *key, *parent;
  struct library *next;
};
/* Where the exported wrappers forward to. */
extern struct library linked;

#define REAL(lib, name) ((name##_fn *)(lib)->fn[FN_##name])

struct function {
  const char *name;
  void *wrapper;
  uint8_t api;
  bool exported;
};
extern const struct function functions[FUNCTION_COUNT];

/* These two return -1 for none. */
int api_of_name(const char *name);
int function_named(const char *name);
void *real_dlsym(void *handle, const char *name);
/* The definition that the shim's own stands in front of. */
void *next_symbol(const char *name);
void *open_loaded(const char *path);
/* What a lookup by caller would find if the shim were not there. */
void *symbol_without_shim(const char *name, const void *caller);
const char *chosen_library(unsigned function);
void os_link_library(unsigned function, const void *caller);
struct library *library_at(void *address, unsigned function);
/* A copy of parent, one for each key, for functions that belong to one platform or driver. */
struct library *library_variant(struct library *parent, const void *key);
/* Returns a pointer that records a call and forwards it to real. */
void *thunk_for(struct library *lib, unsigned function, void *real);
/* For a function that the API table lacks: returns a pointer that counts a call and forwards it to real. */
void *counting_thunk(const char *name, void *real);
bool os_is_in_shim(const void *address);
void want_rebind(bool deep);
void rebind(void);

/* ---- Device commands, for every API; sample.c ---- */

/* Under --device-sample: returns whether to time a command, and flags it if chance chose it. */
bool sample(struct command *command, unsigned function, uint32_t kernel);

/* Gives a command its ID and flags and no shape, and returns whether to time it. */
static inline bool start_command(struct command *command, unsigned function, uint32_t kernel) {
  command->id = next_in_block(&self.commands, &session.control->next_command);
  /* One by one, since compilers clear a whole one with an instruction that is slow to start. */
  command->simd = command->flags = command->bytes = 0;
  for (int d = 0; d < 3; d++) command->global[d] = command->local[d] = 0;
  return session.control->device_sample <= 1 || sample(command, function, kernel);
}

/* With the outcome PENDING, put_stamps must follow, from any thread. */
INLINE void put_command(const struct command *command, unsigned function, uint32_t kernel, enum outcome outcome) {
  put(HEADER(RECORD_COMMAND, outcome, function, kernel), command, sizeof *command / sizeof(uint64_t));
}

INLINE void put_stamps(uint64_t command, enum outcome outcome, uint64_t seen, const uint64_t stamps[4]) {
  put(HEADER(RECORD_STAMPS, outcome, 0, 0), WORDS(command, seen, stamps[0], stamps[1], stamps[2], stamps[3]));
}

#include "call.h"
#include "../capture/hooks.h"
#pragma GCC visibility pop
