/* Events: the program's, ours, and whose stamps each one holds.
 *
 * An event has room for one pair of stamps, which the next signal or reset destroys.
 * So whatever is about to change an event first reads them for the command that they
 * belong to, or gives that command up as untimed. */
#include "level_zero.h"

#include <stdlib.h>

bool ze_event_addresses_wanted, ze_stand_ins_disabled;

/* ---- Whose stamps an event holds ---- */

/* Asks whether an event is signalled, in the way that does not wait. With Intel's driver that depends on the
 * GPU: on most, a wait of no time may wait for all submitted work, and on the rest a query may wait for the event. */
static int32_t status_of(const struct ze_event *e) {
  struct library *lib = e->context->lib;
  bool query_waits = e->track && e->track->clock->device->query_waits;
  return query_waits ? ZE(lib, zeEventHostSynchronize, e->handle, 0) : ZE(lib, zeEventQueryStatus, e->handle);
}

static bool is_over(const struct ze_event *e) { return e->track && e->serial <= e->track->finished; }

/* Returns whether the last signal has happened, and if so gives its command an outcome.
 * The flag over says that the device is done with the event, whatever the event shows. */
static bool check_signal(struct ze_event *e, bool over) {
  if (e->has_signalled && !e->reader) return true;
  /* Until the driver has the new command, a counter-based event stands for the one before. */
  if (!over && (!e->unambiguous || (e->counter_based && e->serial == ZE_UNACCEPTED))) return false;
  struct ze_stamps s = {0};
  int32_t status = status_of(e);
  bool failed = status && status != ZE_NOT_READY;
  if (!status) status = ZE(e->context->lib, zeEventQueryKernelTimestamp, e->handle, &s);
  /* A device writes the start and the end apart, so either may be left from before. */
  bool stale = !status && e->has_old && (s.start == e->old_start || s.end == e->old_end);
  if (!over && (stale || status == ZE_NOT_READY)) return false;

  e->has_signalled = true;
  if (!status) {
    e->has_old = true;
    e->old_start = s.start;
    e->old_end = s.end;
  }
  if (e->reader) {
    e->reader->start = s.start;
    e->reader->end = s.end;
    enum outcome outcome = status || stale ? OUTCOME_NO_STAMPS : OUTCOME_STAMPED;
    ze_set_outcome(e->reader, failed ? OUTCOME_FAILED : outcome);
  }
  return true;
}

bool ze_check_signalled(struct ze_event *e) { return check_signal(e, is_over(e)); }

void ze_read_final_stamps(struct ze_event *e) { check_signal(e, true); }

/* Saves the stamps of an event that is about to change. Returns whether its last signal has happened.
 * If that has not, its command goes untimed. */
static bool prepare_overwrite(struct ze_event *e) {
  if (ze_check_signalled(e)) return true;
  e->lost_stamps = true;
  if (e->reader) ze_set_outcome(e->reader, OUTCOME_OVERWRITTEN);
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
    if (e->reader) prepare_overwrite(e);
    e->unambiguous = true;
    e->has_old = false;
  } else if (prepare_overwrite(e)) {
    e->unambiguous = true;
    /* ze_return_event says when a reset is safe. An event that is left signalled still tells new stamps from old. */
    if (e->own && e->has_old && (!in_order || is_over(e))) reset(e);
  } else {
    e->unambiguous = false;
    /* Two signals are now on their way. The stamps will be the new one's only if it is sure to come second. */
    ordered = e->reset_since || (e->track == track && (e->own || in_order));
  }
  e->has_signalled = e->reset_since = false;
  e->track = track;
  e->serial = ZE_UNACCEPTED;
  return ordered;
}

void ze_claim_reset(struct ze_event *e) {
  prepare_overwrite(e);
  e->reset_since = true;
}

void ze_stop_following(struct ze_event *e) {
  if (e->stamped) prepare_overwrite(e);
  e->stamped = e->forwardable = false;
  ze_set_stand_in(e, NULL);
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
  context->pools = pool;
  return pool;
}

struct ze_event *ze_own_event(struct ze_context *context) {
  struct ze_event *e = context->spare;
  void *handle = e ? e->handle : NULL;
  if (e) {
    context->spare = e->next_spare;
  } else {
    struct ze_own_pool *pool = context->pools;
    if (!pool || pool->used == POOL_EVENTS) pool = add_pool(context);
    if (!pool) return NULL;
    struct ze_event_desc desc = {ZE_EVENT_DESC, NULL, pool->used, ZE_SCOPE_HOST, 0};
    if (ZE(context->lib, zeEventCreate, pool->handle, &desc, &handle)) return NULL;
    e = &pool->events[pool->used++];
  }
  *e = (struct ze_event){handle, context, .own = true, .stamped = true, .has_signalled = true, .holders = 1};
  return e;
}

void ze_recycle(struct ze_event *e) {
  if (!e) return;
  e->holders--;
  if (e->holders) return;
  bool was_used = e->track || e->has_old;
  if (was_used && !reset(e)) return;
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
    if (!earlier || earlier->serial < e->serial) {
      track->parked = e;
      e = earlier;
    }
  }
  ze_recycle(e);
}

void ze_destroy_own_events(struct ze_context *context) {
  while (context->pools) {
    struct ze_own_pool *pool = context->pools;
    context->pools = pool->next;
    for (uint32_t i = 0; i < pool->used; i++) (void)ZE(context->lib, zeEventDestroy, pool->events[i].handle);
    (void)ZE(context->lib, zeEventPoolDestroy, pool->handle);
    free(pool);
  }
  context->spare = NULL;
  context->pool_count = 0;
}

/* ---- Stand-ins ---- */

static struct ze_event *stand_in_of(const struct ze_event *e) {
  return e && e->generation == LOAD(e->context->generation) ? LOAD(e->stand_in) : NULL;
}

void ze_set_stand_in(struct ze_event *e, struct ze_event *stand_in) {
  ze_recycle(stand_in_of(e));
  e->generation = e->context->generation;
  STORE(e->stand_in, stand_in);
}

/* Returns the event that has the stamps which the program expects in e, or NULL if e itself has. */
static struct ze_event *stand_in_with_stamps(const struct ze_event *e) {
  return e && e->forwardable ? stand_in_of(e) : NULL;
}

void ze_ask_stand_in(struct call *c, void **event) {
  struct ze_event *stand_in = stand_in_with_stamps(ze_state(c->subject, TYPE_EVENT));
  if (stand_in) *event = stand_in->handle;
}

/* Puts stand-ins in the list of a query that the device runs. Nothing says when it has run, so these stand-ins are
 * never reused. That wastes only a few, because from now on an event that the program reads gets no stand-in. */
void ze_ask_stand_ins(struct call *c, uint32_t count, void **events) {
  STORE(ze_stand_ins_disabled, true);
  void **asked = *events;
  size_t size = count * sizeof *asked;
  if (!readable(asked, size)) return;
  for (uint32_t i = 0; i < count; i++) {
    struct ze_event *stand_in = stand_in_with_stamps(ze_state(find(asked[i]), TYPE_EVENT));
    if (!stand_in || !ze_lock(stand_in->context)) continue;
    stand_in->holders++;
    ze_unlock(stand_in->context);
    if (!c->hook.state) {
      c->hook.state = malloc(size);
      if (c->hook.state) *events = memcpy(c->hook.state, asked, size);
    }
    if (c->hook.state) ((void **)c->hook.state)[i] = stand_in->handle;
  }
}

void ze_stand_ins_asked(struct call *c) { free(c->hook.state); }

/* Intel's driver prints a kernel's output when the host waits for the kernel's own event. So this waits for the
 * stand-in too, which takes no time, since the kernel has ended. */
void ze_event_awaited(struct call *c) {
  ze_event_seen(c);
  struct ze_event *stand_in = c->status ? NULL : stand_in_of(ze_state(c->subject, TYPE_EVENT));
  if (stand_in && stand_in->of_kernel && !stand_in->context->inherited)
    (void)ZE(stand_in->context->lib, zeEventHostSynchronize, stand_in->handle, 0);
}

/* ---- The program's events ---- */

struct pool {
  struct ze_event model;
  uint32_t added_flags;
};

enum { ANY_TIMESTAMP = ZE_POOL_TIMESTAMP | ZE_POOL_MAPPED_TIMESTAMP };

/* A pool that other processes open, or that has an extension, is left alone. */
static bool may_change(const struct ze_pool_desc *desc) {
  static bool reported;
  if (desc->next || desc->flags & ZE_POOL_IPC) return false;
  if (desc->flags & ANY_TIMESTAMP || !LOAD(ze_event_addresses_wanted)) return true;
  if (!SWAP(reported, true))
    notify(NOTICE_REMARK, "the program fetched zexEventGetDeviceAddress, so its events were given no timestamps: "
                          "a command that signals one is timed only on an in-order list");
  return false;
}

/* Gives a plain pool timestamps. If the driver refuses our version of the call, it gets the program's. */
int32_t ze_create_pool(struct call *c, zeEventPoolCreate_fn *real, void *context, struct ze_pool_desc *desc,
                       uint32_t count, void *devices, void **pool) {
  struct ze_pool_desc ours;
  if (!session.host_only && !session.stopped && peek(&ours, desc, sizeof ours) == sizeof ours && may_change(&ours)) {
    ours.flags |= ZE_POOL_HOST_VISIBLE | (ours.flags & ANY_TIMESTAMP ? 0 : ZE_POOL_TIMESTAMP);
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
  uint32_t asked = ZE_READ(desc)->flags;
  uint32_t flags = asked | c->hook.value;
  bool counter_based = ze_extension(desc, ZE_COUNTER_POOL_DESC);
  p->added_flags = c->hook.value;
  p->model = (struct ze_event){
      .context = ze_context(c, context),
      .counter_based = counter_based,
      .stamped = flags & ANY_TIMESTAMP && flags & ZE_POOL_HOST_VISIBLE && !(flags & ZE_POOL_IPC),
      .replaceable = desc && !(asked & ANY_TIMESTAMP),
      .forwardable = counter_based && asked & ZE_POOL_TIMESTAMP,
  };
}

void ze_hide_pool_flags(struct call *c, uint32_t *flags) {
  struct pool *p = c->status ? NULL : ze_state(c->subject, TYPE_OBJECT);
  if (p) *flags &= ~p->added_flags;
}

void ze_address_asked(struct call *c) {
  static bool reported;
  struct ze_event *e = c->status ? ze_state(c->subject, TYPE_EVENT) : NULL;
  if (e && e->stamped && e->replaceable && !SWAP(reported, true))
    notify(NOTICE_REMARK, "the driver refused the program an event's address, because the recorder had given "
                          "the event timestamps; --host-only leaves events as they are");
}

static void adopt_event(struct call *c, void **event, const struct ze_event *model) {
  struct ze_event *e = model->context ? ze_attach(ze_made(c, event), ZE_AN_EVENT, sizeof *e) : NULL;
  if (!e) return;
  *e = *model;
  e->handle = *event;
  e->has_signalled = true;
}

void ze_event_created(struct call *c, void **event) {
  struct pool *p = ze_state(c->subject, TYPE_OBJECT);
  if (p) adopt_event(c, event, &p->model);
}

void ze_counter_event_created(struct call *c, void *context, const struct ze_pool_desc *desc, void **event) {
  /* An extension ties the event to memory that others write or add to. */
  if (c->status || session.host_only || ze_next_link(desc)) return;
  uint32_t flags = ZE_READ(desc)->flags;
  bool has_timestamps = flags & (ZE_COUNTER_TIMESTAMP | ZE_COUNTER_MAPPED_TIMESTAMP);
  struct ze_event model = {
      .context = ze_context(c, context),
      .counter_based = true,
      .stamped = has_timestamps && flags & ZE_COUNTER_HOST_VISIBLE,
      .replaceable = !has_timestamps,
      .forwardable = flags & ZE_COUNTER_TIMESTAMP,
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
  if (e->reader) ze_check_signalled(e);
  ze_poll(e->context);
  ze_unlock(e->context);
}

/* The stamps of a signal from the host are undefined. The next claim notes them as old. */
void ze_host_signalling(struct call *c) {
  struct ze_event *e = lock_stamped(c);
  if (!e) return;
  e->unambiguous = prepare_overwrite(e);
  if (e->unambiguous) e->track = NULL;
  e->has_signalled = false;
  ze_unlock(e->context);
}

void ze_host_resetting(struct call *c) {
  struct ze_event *e = lock_stamped(c);
  if (!e) return;
  /* A signal that is still to come will bring its stamps with it, so its command can go on waiting. But a program
   * that resets a signalled event expects no further signal, even if we cannot tell whose the last one was. */
  if (!ze_check_signalled(e) && !status_of(e)) {
    prepare_overwrite(e);
    e->has_signalled = true;
  }
  e->has_old = false;
  ze_unlock(e->context);
}

void ze_event_ending(struct call *c) {
  struct ze_event *e = ze_state(c->subject, TYPE_EVENT);
  if (!e || !(e->stamped || e->stand_in) || !ze_lock(e->context)) return;
  if (e->reader) ze_read_final_stamps(e);
  e->stamped = false;
  ze_set_stand_in(e, NULL);
  ze_unlock(e->context);
}
