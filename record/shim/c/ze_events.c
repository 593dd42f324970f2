/* Events: the program's, ours, and whose stamps each one holds.
 *
 * An event has room for one pair of stamps, which the next signal or reset destroys.
 * So whatever is about to change an event first reads them for the command that they
 * belong to, or gives that command up as untimed. */
#include "level_zero.h"

#include <stdlib.h>

/* ---- Whose stamps an event holds ---- */

static bool is_over(const struct ze_event *e) { return e->track && e->serial <= e->track->finished; }

/* Looks whether the last signal has happened, and if so gives its command an outcome.
 * over says that the device is done with the event, whatever that shows. */
static bool look(struct ze_event *e, bool over) {
  if (e->landed && !e->reader) return true;
  /* Until the driver has the new command, a counter-based event stands for the one before. */
  if (!over && (!e->trusted || (e->counter_based && e->serial == ZE_UNACCEPTED))) return false;
  struct library *lib = e->context->lib;
  struct ze_stamps s = {0};
  /* Intel's driver prints a kernel's output in a wait for its event, even one of no time, and not in a query. */
  int32_t status = e->stands_in ? ZE(lib, zeEventHostSynchronize, e->handle, 0) : ZE(lib, zeEventQueryStatus, e->handle);
  bool failed = status && status != ZE_NOT_READY;
  if (!status) status = ZE(lib, zeEventQueryKernelTimestamp, e->handle, &s);
  /* A device writes the start and the end apart, so either may be left from before. */
  bool stale = !status && e->has_old && (s.start == e->old_start || s.end == e->old_end);
  if (!over && (stale || status == ZE_NOT_READY)) return false;

  e->landed = true;
  if (!status) e->has_old = true, e->old_start = s.start, e->old_end = s.end;
  if (e->reader) {
    e->reader->start = s.start;
    e->reader->end = s.end;
    ze_settle(e->reader, failed ? OUTCOME_FAILED : status || stale ? OUTCOME_NO_STAMPS : OUTCOME_STAMPED);
  }
  return true;
}

bool ze_landed(struct ze_event *e) { return look(e, is_over(e)); }

void ze_conclude(struct ze_event *e) { look(e, true); }

/* Returns whether the last signal has happened. If not, its command goes untimed. */
static bool vacate(struct ze_event *e) {
  if (ze_landed(e)) return true;
  e->crowded = true;
  if (e->reader) ze_settle(e->reader, OUTCOME_OVERWRITTEN);
  return false;
}

static bool reset(struct ze_event *e) {
  if (ZE(e->context->lib, zeEventHostReset, e->handle)) return false;
  e->has_old = false;
  return true;
}

bool ze_claim(struct ze_event *e, struct ze_track *track, bool in_order) {
  bool ordered = true;
  if (e->counter_based) {
    /* It follows the newest command that it was given to, and forgets the others. */
    if (e->reader) vacate(e);
    e->trusted = true;
    e->has_old = false;
  } else if ((e->trusted = vacate(e))) {
    /* See ze_return_event. Left signalled, it still tells new stamps from old. */
    if (e->own && e->has_old && (!in_order || is_over(e))) reset(e);
  } else {
    /* Once both have run, the stamps are the later one's, if there is a later one. */
    ordered = e->reset_since || (e->track == track && (e->own || in_order));
  }
  e->landed = e->reset_since = false;
  e->track = track;
  e->serial = ZE_UNACCEPTED;
  return ordered;
}

void ze_claim_reset(struct ze_event *e) {
  vacate(e);
  e->reset_since = true;
}

/* For an event that will be signalled where we cannot see it. */
void ze_disown(struct ze_event *e) {
  if (e->stamped) vacate(e);
  e->stamped = e->replaceable = false;
}

/* ---- Our own events ---- */

enum { POOL_EVENTS = 256, MAX_POOLS = 1024 };

struct ze_own_pool {
  struct ze_own_pool *next;
  void *handle;
  uint32_t used;
  struct ze_event events[POOL_EVENTS];
};

static struct ze_own_pool *add_pool(struct ze_context *context) {
  struct ze_pool_desc desc = {ZE_POOL_DESC, NULL, ZE_POOL_HOST_VISIBLE | ZE_POOL_TIMESTAMP, POOL_EVENTS};
  struct ze_own_pool *pool = context->pool_count < MAX_POOLS ? malloc(sizeof *pool) : NULL;
  if (!pool) return NULL;
  if (ZE(context->lib, zeEventPoolCreate, context->handle, &desc, 0, NULL, &pool->handle)) {
    context->pool_count = MAX_POOLS; /* asking again at every command would be slow */
    free(pool);
    return NULL;
  }
  context->pool_count++;
  pool->used = 0;
  pool->next = context->pools;
  return context->pools = pool;
}

struct ze_event *ze_own_event(struct ze_context *context) {
  struct ze_event *e = context->spare;
  void *handle = e ? e->handle : NULL;
  if (e) {
    context->spare = e->next_spare;
  } else {
    struct ze_own_pool *pool = context->pools;
    if ((!pool || pool->used == POOL_EVENTS) && !(pool = add_pool(context))) return NULL;
    struct ze_event_desc desc = {ZE_EVENT_DESC, NULL, pool->used, ZE_SCOPE_HOST, 0};
    if (ZE(context->lib, zeEventCreate, pool->handle, &desc, &handle)) return NULL;
    e = &pool->events[pool->used++];
  }
  *e = (struct ze_event){.handle = handle, .context = context, .own = true, .stamped = true, .landed = true};
  return e;
}

/* The device must be done with it. */
void ze_recycle(struct ze_event *e) {
  if (!e || ((e->track || e->has_old) && !reset(e))) return;
  e->next_spare = e->context->spare;
  e->context->spare = e;
}

/* Takes back an event that an immediate list has signalled. Intel's in-order lists wait
 * for a command's event before they go on, and would wait for ever if it were reset first.
 * So there it is parked until a later command is seen to end. */
void ze_return_event(struct ze_event *e) {
  struct ze_track *track = e->track;
  if (track->in_order && !is_over(e)) {
    struct ze_event *earlier = track->parked;
    if (!earlier || earlier->serial < e->serial) track->parked = e, e = earlier;
  }
  ze_recycle(e);
}

void ze_destroy_own_events(struct ze_context *context) {
  for (struct ze_own_pool *pool; (pool = context->pools); free(pool)) {
    context->pools = pool->next;
    for (uint32_t i = 0; i < pool->used; i++) (void)ZE(context->lib, zeEventDestroy, pool->events[i].handle);
    (void)ZE(context->lib, zeEventPoolDestroy, pool->handle);
  }
  context->spare = NULL;
  context->pool_count = 0;
}

/* ---- The program's events ---- */

struct pool {
  struct ze_event model;
  uint32_t added_flags;
};

enum { ANY_TIMESTAMP = ZE_POOL_TIMESTAMP | ZE_POOL_MAPPED_TIMESTAMP };

/* Gives a plain pool timestamps. One that other processes open, or that has an extension,
 * is left alone. If the driver refuses our version of the call, it gets the program's. */
int32_t ze_create_pool(struct call *c, zeEventPoolCreate_fn *real, void *context, struct ze_pool_desc *desc,
                       uint32_t count, void *devices, void **pool) {
  if (c->subject && desc && !desc->next && !(desc->flags & ZE_POOL_IPC) && !session.host_only && !session.stopped) {
    struct ze_pool_desc ours = *desc;
    ours.flags |= ZE_POOL_HOST_VISIBLE | (desc->flags & ANY_TIMESTAMP ? 0 : ZE_POOL_TIMESTAMP);
    if (ours.flags != desc->flags && !real(context, &ours, count, devices, pool)) {
      c->hook.value = ours.flags ^ desc->flags;
      return 0;
    }
  }
  return real(context, desc, count, devices, pool);
}

/* desc is NULL for another process's pool, of which nothing is known. */
void ze_pool_created(struct call *c, void *context, const struct ze_pool_desc *desc, void **pool) {
  struct pool *p = session.host_only ? NULL : ze_attach(ze_made(c, pool), ZE_A_POOL, sizeof *p);
  if (!p) return;
  uint32_t flags = desc ? desc->flags | c->hook.value : 0;
  p->added_flags = c->hook.value;
  p->model = (struct ze_event){
      .context = ze_context(c, context),
      .counter_based = desc && ze_extension(desc, ZE_COUNTER_POOL_DESC),
      .stamped = flags & ANY_TIMESTAMP && flags & ZE_POOL_HOST_VISIBLE && !(flags & ZE_POOL_IPC),
      .replaceable = desc && !(desc->flags & ANY_TIMESTAMP),
  };
}

void ze_hide_pool_flags(struct call *c, uint32_t *flags) {
  struct pool *p = c->status ? NULL : ze_state(c->subject, TYPE_OBJECT);
  if (p) *flags &= ~p->added_flags;
}

static void adopt_event(struct call *c, void **event, const struct ze_event *model) {
  struct ze_event *e = model->context ? ze_attach(ze_made(c, event), ZE_AN_EVENT, sizeof *e) : NULL;
  if (!e) return;
  *e = *model;
  e->handle = *event;
  e->landed = true;
}

void ze_event_created(struct call *c, void **event) {
  struct pool *p = ze_state(c->subject, TYPE_OBJECT);
  if (p) adopt_event(c, event, &p->model);
}

void ze_counter_event_created(struct call *c, void *context, const struct ze_pool_desc *desc, void **event) {
  /* An extension ties the event to memory that others write or add to. */
  if (c->status || session.host_only || (desc && desc->next)) return;
  uint32_t flags = desc ? desc->flags : 0;
  struct ze_event model = {
      .context = ze_context(c, context),
      .counter_based = true,
      .stamped = flags & ZE_COUNTER_TIMESTAMPS && flags & ZE_COUNTER_HOST_VISIBLE,
      .replaceable = !(flags & ZE_COUNTER_TIMESTAMPS),
  };
  adopt_event(c, event, &model);
}

/* Returns the event that the call is about, with its context locked. */
static struct ze_event *lock_stamped(struct call *c) {
  struct ze_event *e = ze_state(c->subject, TYPE_EVENT);
  return e && e->stamped && ze_lock(e->context) ? e : NULL;
}

void ze_event_seen(struct call *c) {
  struct ze_event *e = c->status ? NULL : ze_state(c->subject, TYPE_EVENT);
  if (!e || !LOAD(e->context->active) || !ze_lock(e->context)) return;
  if (e->reader) ze_landed(e);
  ze_poll(e->context);
  ze_unlock(e->context);
}

/* The stamps of a signal from the host are undefined. The next claim notes them as old. */
void ze_host_signalling(struct call *c) {
  struct ze_event *e = lock_stamped(c);
  if (!e) return;
  if ((e->trusted = vacate(e))) e->track = NULL;
  e->landed = false;
  ze_unlock(e->context);
}

void ze_host_resetting(struct call *c) {
  struct ze_event *e = lock_stamped(c);
  if (!e) return;
  /* A signal that is still to come will bring its stamps with it. But a program that
   * resets a signalled event expects no more, though we cannot say whose this one was. */
  if (!ze_landed(e) && !ZE(e->context->lib, zeEventQueryStatus, e->handle)) {
    vacate(e);
    e->landed = true;
  }
  e->has_old = false;
  ze_unlock(e->context);
}

void ze_event_ending(struct call *c) {
  struct ze_event *e = lock_stamped(c);
  if (!e) return;
  if (e->reader) ze_conclude(e);
  e->stamped = false;
  ze_unlock(e->context);
}
