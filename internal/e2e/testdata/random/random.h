/* A program that makes a random sequence of OpenCL calls, valid and not, and prints every answer.
 *
 *   random SEED
 *
 * A player is one thread's random numbers, objects and transcript. A move is a few calls that a player makes.
 * The transcript has one line for each call, which begins with the function's name. It depends only on the seed
 * and the driver, because:
 *
 * 1. A player's commands run in the order in which it enqueued them, whichever queues they went to.
 * 2. A player asks about anything that changes with time only after settle(), or while a gate holds it back.
 *    A gate is a user event that has not been set.
 * 3. A player opens its gates before it waits, so players that share a queue cannot deadlock.
 * 4. Addresses and times are never printed. */
#pragma once
#include "../common.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum kind { QUEUE, BUFFER, IMAGE, SAMPLER, KERNEL, EVENT, KINDS };
enum { SLOTS = 4, BYTES = 1024, MOST_GATES = 4, MOST_CALLBACKS = 1024 };
/* This is put in errno and in results before a call, to show whether the call writes them. */
enum { UNTOUCHED = 77 };

struct callback {
  const char *name;      /* the function that it calls, or "freed" for a destructor */
  cl_int status, answer; /* what it was given, and what its own call returned */
  atomic_int runs;
};

struct callbacks {
  struct callback list[MOST_CALLBACKS];
  int count;
};

struct player {
  uint64_t random;
  bool alone;                  /* no other player is running */
  void *objects[KINDS][SLOTS]; /* the player owns one reference to each that is not NULL */
  cl_command_queue queue;      /* its commands go here; this is one more reference */
  cl_event gates[MOST_GATES];
  int gate_count;
  struct callbacks prompt, destructors; /* settle() waits for the first kind, and the game's end for both */
  unsigned char host[BYTES];            /* commands read into this */
  size_t written;
  char transcript[4 << 20];
};

extern __thread struct player *me;
extern cl_platform_id platform;
extern cl_device_id device;
extern cl_context context, other_context;
extern cl_program program;
extern bool on_pocl;
extern unsigned char pattern[BYTES];

/* ---- player.c ---- */

struct player *new_player(uint64_t seed);
unsigned below(unsigned n);
static inline bool one_in(unsigned n) { return below(n) == 0; }
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ONE_OF(type, ...) ((type[]){__VA_ARGS__}[below(COUNT(((type[]){__VA_ARGS__})))])
/* This is how an argument comes to be invalid now and then. */
#define MOSTLY(good, bad) (one_in(16) ? (bad) : (good))

__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
void say_bytes(const void *bytes, size_t size);
cl_int answered(const char *function, cl_int status);

/* CALL is for a function that returns a status, and CREATE for one whose last argument receives it. */
#define CALL(function, ...) (errno = UNTOUCHED, answered(#function, function(__VA_ARGS__)))
#define CREATE(function, ...)                                            \
  ({                                                                     \
    cl_int status_ = UNTOUCHED;                                          \
    errno = UNTOUCHED;                                                   \
    void *object_ = function(__VA_ARGS__, one_in(8) ? NULL : &status_);  \
    answered(#function, status_);                                        \
    say(object_ ? " made" : " NULL");                                    \
    object_;                                                             \
  })

struct callback *next_callback(struct callbacks *all, const char *name);
void await_callbacks(struct callbacks *all);

/* ---- objects.c ---- */

void *any(enum kind kind);
void keep(enum kind kind, void *object);
void drop(enum kind kind, void *object);
cl_command_queue new_queue(cl_context in);
void watch_memory(cl_mem memory, struct callbacks *all);
void make_queue(void), make_buffer(void), make_sub_buffer(void), make_image(void), make_sampler(void);
void make_kernel(void), make_program(void), retain_and_release(void), release_one(void), watch_event(void);

/* ---- commands.c ---- */

void open_gates(void), settle(void), switch_queue(void), make_gate(void), wait_for_events(void);
void transfer(void), transfer_image(void), map(void), launch(void), synchronize(void), share_memory(void);

/* ---- pending.c ---- */

void hold_back(void), abandon_context(void), abandon_buffer(void);

/* ---- queries.c ---- */

void ask_platform(void), ask_context(void), ask_memory(void), ask_kernel(void);
void ask_any_queue(void), ask_any_event(void);
void ask_queue(cl_command_queue queue);
void ask_stamp(cl_event event);
