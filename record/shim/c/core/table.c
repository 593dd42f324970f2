/* The hash table that table.h describes. Nothing is removed from an array of buckets. Instead a rebuild copies what is
 * still in use to another array, which readers get all at once. So a fork never leaves a child half a change. */
#include "shim.h"

#include <stdlib.h>

/* Each rebuild takes an entry that is not kept one step further. */
enum use { KEPT, FORGOTTEN, STALE, DROPPED };

enum { LEAST_BUCKETS = 1 << 14, ENTRIES_AT_ONCE = 128 };

/* Until the first entry is added, there is one empty bucket. */
static union {
  struct buckets buckets;
  char room[sizeof(struct buckets) + sizeof(struct object *)];
} none;
struct buckets *buckets = &none.buckets;
uint32_t first_mask;

/* The rest is guarded by this_process.table_lock. */
static struct buckets *spare; /* the buckets before the last rebuild */
static uint32_t rebuilds, additions_until_rebuild;
/* A dropped entry is not reused until the next rebuild, in case a reader still holds it. */
static struct object *quarantined, *unused;

static bool has_key(const struct object *o, enum space space, uint64_t key) {
  return o->inverse_key == ~key && o->space == space;
}

struct object *search(enum space space, uint64_t key) {
  for (;;) {
    uint32_t before = LOAD(rebuilds);
    struct buckets *p = LOAD(buckets);
    for (uint32_t i = bucket_of(key);; i++) {
      struct object *o = LOAD(p->at[i & p->mask]);
      if (!o) break;
      if (has_key(o, space, key)) return o;
    }
    /* These buckets may have been emptied for reuse while we looked. */
    if (LOAD(rebuilds) == before) return NULL;
  }
}

static void insert(struct buckets *p, struct object *o) {
  uint32_t i = bucket_of(key_of(o));
  while (p->at[i & p->mask]) i++;
  STORE(p->at[i & p->mask], o);
}

static void push(struct object **list, struct object *o) {
  o->next = *list;
  *list = o;
}

static struct object *pop(struct object **list) {
  struct object *o = *list;
  if (o) *list = o->next;
  return o;
}

/* Takes an entry one step towards being dropped, if it is no longer needed. Returns whether it stays. */
static bool age(struct object *o) {
  uint8_t use = LOAD(o->use);
  if (use == KEPT || (use != DROPPED && LOAD(o->state))) return true;
  if (use != DROPPED) CAS(o->use, &use, use + 1);
  return LOAD(o->use) != DROPPED;
}

static struct buckets *empty_buckets(size_t size) {
  if (spare && spare->mask == size - 1) {
    for (size_t i = 0; i < size; i++) STORE(spare->at[i], NULL);
    return spare;
  }
  struct buckets *p = calloc(1, sizeof *p + size * sizeof *p->at);
  if (p) *p = (struct buckets){.mask = size - 1, .smaller = spare};
  return p;
}

static bool rebuild(void) {
  struct buckets *old = buckets;
  size_t size = old->mask + 1;
  size_t staying = 0;
  for (size_t i = 0; i <= old->mask; i++)
    if (old->at[i] && age(old->at[i])) staying++;
  /* An eighth of the buckets is filled between two rebuilds, and the table is never over half full. */
  while (size < LEAST_BUCKETS || staying > size / 8 * 3) size *= 2;
  struct buckets *fresh = empty_buckets(size);
  if (!fresh) return false;

  while (quarantined) push(&unused, pop(&quarantined));
  for (size_t i = 0; i <= old->mask; i++)
    if (old->at[i] && LOAD(old->at[i]->use) != DROPPED) insert(fresh, old->at[i]);
  additions_until_rebuild = size / 8;
  spare = NULL;
  STORE(buckets, fresh);
  STORE(first_mask, fresh->mask);
  STORE(rebuilds, rebuilds + 1);
  spare = old;
  for (size_t i = 0; i <= old->mask; i++)
    if (old->at[i] && LOAD(old->at[i]->use) == DROPPED) push(&quarantined, old->at[i]);
  return true;
}

static struct object *unused_entry(void) {
  struct object *more = unused ? NULL : calloc(ENTRIES_AT_ONCE, sizeof *more);
  for (int i = ENTRIES_AT_ONCE; more && i-- > 0;) push(&unused, &more[i]);
  return pop(&unused);
}

/* Fails if a rebuild has dropped the entry since it was looked up. */
static bool set_use(struct object *o, enum use use) {
  for (uint8_t was = LOAD(o->use); was != use;) {
    if (was == DROPPED) return false;
    if (CAS(o->use, &was, use)) break;
  }
  return true;
}

static struct object *add(enum space space, uint64_t key, enum use use) {
  if (!additions_until_rebuild && !rebuild()) return NULL;
  struct object *o = unused_entry();
  if (!o) return NULL;
  *o = (struct object){.space = space, .use = use};
  STORE(o->inverse_key, ~key);
  insert(buckets, o);
  additions_until_rebuild--;
  return o;
}

static struct object *find_or_add(enum space space, uint64_t key, enum use use) {
  struct object *o = lookup(space, key);
  if (o && set_use(o, use) && has_key(o, space, key)) return o;
  os_lock(&this_process.table_lock);
  o = search(space, key);
  if (!o || !set_use(o, use)) o = add(space, key, use);
  os_unlock(&this_process.table_lock);
  return o;
}

struct object *intern(enum space space, uint64_t key) { return find_or_add(space, key, KEPT); }

struct object *cached(enum space space, uint64_t key) { return find_or_add(space, key, FORGOTTEN); }

void forget(struct object *o) {
  if (o && LOAD(o->use) == KEPT) STORE(o->use, FORGOTTEN);
}

bool each_entry(bool (*visit)(struct object *o, void *data), void *data) {
  bool going = true;
  os_lock(&this_process.table_lock);
  for (size_t i = 0; going && i <= buckets->mask; i++) going = !buckets->at[i] || visit(buckets->at[i], data);
  os_unlock(&this_process.table_lock);
  return going;
}
