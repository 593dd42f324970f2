/* The memory in which the adapter keeps what it knows of each object. */
#include "level_zero.h"

#include <stdlib.h>

struct header {
  struct header *next_spare;
  enum ze_kind kind;
};

static struct header *spare[ZE_KINDS];
static struct os_lock spare_lock;

void *ze_attach(struct object *o, enum ze_kind kind, size_t size) {
  if (!o) return NULL;
  os_lock(&spare_lock);
  struct header *header = spare[kind];
  if (header) spare[kind] = header->next_spare;
  os_unlock(&spare_lock);
  if (!header) header = calloc(1, sizeof *header + size);
  if (!header) return NULL;
  header->kind = kind;
  STORE(o->state, header + 1);
  return header + 1;
}

void ze_disconnect(struct object *o, void *state) { CAS(o->state, &state, NULL); }

void ze_detach(struct object *o, void *state) {
  struct header *header = (struct header *)state - 1;
  ze_disconnect(o, state);
  os_lock(&spare_lock);
  header->next_spare = spare[header->kind];
  spare[header->kind] = header;
  os_unlock(&spare_lock);
}

void ze_destroyed(struct call *c) {
  if (!c->status && c->hook.last.type && c->hook.last.state) ze_detach(c->subject, c->hook.last.state);
}

void ze_never_returned(struct call *c) {
  if (c->subject && LOAD(c->subject->refs) == 1) forget(c->subject);
}

/* Any thread of the parent may have held a lock, or been changing what it guards. */
static void forget_parent(void) {
  spare_lock = (struct os_lock){0};
  memset(spare, 0, sizeof spare);
  ze_devices_forked();
  ze_contexts_forked();
  ze_graphs_forked();
}

__attribute__((constructor(101))) static void prepare_for_forks(void) { on_fork(forget_parent); }
