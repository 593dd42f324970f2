/* What the shim remembers: a hash table that is read without a lock.
 *
 * 1. An entry stays until it is forgotten, its state is NULL, and thousands of other entries
 *    have been added since it was last interned. So memory follows what the program
 *    holds, and not what it has ever made.
 * 2. An entry never moves, and its memory is only ever used for another entry. */
#pragma once

/* Keys of different spaces never meet. */
enum space {
  HANDLES,
  KERNEL_NAMES,
  LAUNCH_COUNTS,
  COUNTED,
#include "spaces_opencl.h"
#include "spaces_level_zero.h"
};

struct object {
  uint64_t inverse_key; /* or a leak checker would take us for an owner of the program's objects */
  uint8_t space, use;   /* the table's */
  uint8_t type, backend;
  bool logged;     /* its creation is in the trace */
  bool hidden;     /* an event whose profiling the program did not ask for */
  bool lenient;    /* a device that gives stamps even without profiling */
  int32_t refs;    /* the program's references */
  uint32_t id;     /* its description: a device, queue, program or kernel */
  uint32_t build;  /* a program's latest build */
  uint64_t serial; /* its ID in the objects table */
  uint64_t size;
  void *owner, *state; /* the adapter's */
  struct object *next; /* links a program to the names of its kernels */
};

INLINE uint64_t key_of(const struct object *o) { return ~o->inverse_key; }

INLINE uint64_t mix(uint64_t hash, uint64_t value) { return ((hash ^ hash >> 29) + value) * 0x9e3779b97f4a7c15u; }

/* An entry is at its key's place, or at a later one with no empty place between. */
struct places {
  uint32_t mask;
  struct places *smaller; /* keeps the ones that we have outgrown from looking like leaks */
  struct object *at[];
};
extern struct places *places;
/* A copy of their mask, which a lookup can load without waiting for the pointer. It is
 * stored after the pointer and loaded before it, and places only grow, so it is never too large. */
extern uint32_t first_mask;

INLINE uint32_t place_of(uint64_t key) { return mix(0, key) >> 32; }

struct object *search(enum space space, uint64_t key);

INLINE struct object *lookup(enum space space, uint64_t key) {
  size_t place = place_of(key) & LOAD(first_mask);
  struct object *o = LOAD(LOAD(places)->at[place]);
  if (UNLIKELY(!o) || UNLIKELY(o->inverse_key != ~key) || UNLIKELY(o->space != space)) return search(space, key);
  return o;
}

/* These two find an entry, or add one that is all zeros. They return NULL only when memory has run out. */

/* The entry stays until forget is called. */
struct object *intern(enum space space, uint64_t key);
/* The entry is forgotten from the start, for what can be worked out again. */
struct object *cached(enum space space, uint64_t key);

void forget(struct object *o);

/* Visits every entry, until visit returns false. Returns whether it got to the end. */
bool each_entry(bool (*visit)(struct object *o, void *data), void *data);
