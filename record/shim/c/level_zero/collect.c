/* Contexts, queues and the commands that are under way on them. Stamps are read whenever
 * the program may have seen a command end, so that a crash right afterwards loses nothing
 * that it knew, and every so often as it submits, so that events are reused. */
#include "level_zero.h"

#include <stdlib.h>

enum { POLL_EVERY = 64 }; /* commands */

struct fence {
  struct ze_track *track;
  uint64_t serial;
};

static struct ze_context *contexts;

bool ze_lock(struct ze_context *context) {
  self.did_slow_work = true;
  if (context->inherited) return false;
  os_lock(&context->lock);
  return true;
}

void ze_unlock(struct ze_context *context) { os_unlock(&context->lock); }

/* ---- Pending commands ---- */

static void report(const struct ze_pending *p) {
  if (p->outcome != OUTCOME_STAMPED) return put_stamps(p->id, p->outcome, p->seen, (uint64_t[4]){0});
  ze_refresh_anchor(p->track, p->seen);
  const struct ze_device *d = p->track->clock->device;
  const struct ze_anchor *a = &p->anchor, *b = &p->track->clock->anchor;
  DESCRIBE(TOPIC_ZE_STAMPS, p->id, p->seen, p->appended, p->start, p->end, d->id, d->resolution, d->bits,
           a->tick, a->age, a->device, b->tick, b->age, b->device);
}

/* Another thread may get here before the submitting call has returned. Then ze_watch reports the outcome. */
void ze_set_outcome(struct ze_pending *p, enum outcome outcome) {
  struct ze_event *e = p->event;
  p->outcome = outcome;
  p->seen = tick();
  p->event = NULL;
  e->reader = NULL;
  if (!p->step) report(p);
  if (p->returns_event) ze_return_event(e);
}

/* Goes through the oldest commands, up to the first that is still running. */
static void collect(struct ze_track *track) {
  struct ze_pending **link = &track->first;
  while (*link) {
    struct ze_pending *p = *link;
    if (p->event) ze_check_signalled(p->event);
    if (!p->event) {
      *link = p->next;
      track->count--;
      free(p);
    } else if (p->event->unambiguous) {
      break;
    } else {
      link = &p->next; /* its event cannot show its end, so it stays until a wait for its queue */
    }
  }
  if (!*link) track->last = link;
  track->next_poll = track->count + POLL_EVERY;
}

/* Gives a command an anchor from before its start. This must precede the driver's call,
 * which on a synchronous queue outlasts the command. */
void ze_submitting(struct ze_pending *p) {
  if (ze_refresh_anchor(p->track, tick())) p->track->next_poll = 0; /* it is long since the last look */
  p->anchor = p->track->clock->anchor;
}

/* Takes over a command that the driver has accepted and the trace has as pending. */
void ze_watch(struct ze_pending *p) {
  struct ze_track *track = p->track;
  p->step = NULL;
  p->next = NULL;
  if (!p->event) report(p);
  *track->last = p;
  track->last = &p->next;
  if (!track->listed) {
    track->listed = true;
    track->next_active = track->context->active;
    STORE(track->context->active, track);
  }
  track->count++;
  if (track->count >= track->next_poll) collect(track);
}

/* A track can be used again once its handle is gone and its last command has an outcome. */
static void spare_if_idle(struct ze_track *track) {
  if (track->handle || track->listed) return;
  track->next_spare = track->context->spare_tracks;
  track->context->spare_tracks = track;
}

static void retire(struct ze_track *track) {
  if (!track->handle) return;
  track->handle = NULL;
  spare_if_idle(track);
}

void ze_poll(struct ze_context *context) {
  for (struct ze_track **link = &context->active; *link;) {
    struct ze_track *track = *link;
    collect(track);
    track->listed = track->first != NULL;
    if (track->listed)
      link = &track->next_active;
    else
      STORE(*link, track->next_active);
    spare_if_idle(track);
  }
}

void ze_finished(struct ze_track *track, uint64_t serial) {
  if (serial > track->finished) track->finished = serial;
  if (track->parked && track->parked->serial <= serial) {
    ze_recycle(track->parked);
    track->parked = NULL;
  }
  ze_poll(track->context);
}

/* Looks at every command, for when there may be no later chance. */
static void sweep(struct ze_context *context) {
  for (struct ze_track *track = context->active; track; track = track->next_active)
    for (struct ze_pending *p = track->first; p; p = p->next)
      if (p->event) ze_check_signalled(p->event);
  ze_poll(context);
}

static void sweep_all(void) {
  for (struct ze_context *context = LOAD(contexts); context; context = context->next) {
    if (!LOAD(context->active) || !ze_lock(context)) continue;
    sweep(context);
    ze_unlock(context);
  }
}

/* ---- Contexts ---- */

static void sweep_at_exit(void) {
  struct call c;
  if (!this_process.id || self.busy || self.interrupting) return;
  struct call *outer = internal_call_begins(&c, NULL);
  CAPTURE(collect_captures());
  sweep_all();
  internal_call_ends(&c, outer);
}

/* The parent's commands are the parent's to report, and its lists may have been in mid-change. */
void ze_contexts_forked(void) {
  for (struct ze_context *context = contexts; context; context = context->next) context->inherited = true;
}

/* A context may come from a function that is not recorded, such as zerGetDefaultContext. */
static struct object *context_entry(void *handle, enum backend backend) {
  return find_typed(handle, TYPE_CONTEXT) ?: adopt(handle, TYPE_CONTEXT, backend);
}

struct ze_context *ze_context(struct call *c, void *handle) {
  lock_process();
  struct object *o = context_entry(handle, c->backend);
  bool known = o && o->state;
  struct ze_context *context = known ? o->state : ze_attach(o, ZE_A_CONTEXT, sizeof *context);
  bool first = context && !contexts;
  if (context && !context->handle) {
    context->next = contexts;
    STORE(contexts, context);
  }
  if (context && !known) {
    context->handle = handle;
    context->lib = c->lib;
  }
  unlock_process();
  /* This exit handler is registered after the driver has started, so it runs before the driver's own. */
  if (first) atexit(sweep_at_exit);
  return context;
}

void ze_context_borrowed(struct call *c, void *context) {
  lock_process();
  context_entry(context, c->backend);
  unlock_process();
}

/* Gives a context whose creation was not seen, and the call, the backend of a device that it is used with. */
void ze_context_used(struct call *c, void *context, void *device) {
  if (c->status || c->backend || !device || !ze_device(c, device, NULL)) return;
  c->backend = find(device)->backend;
  ze_context_borrowed(c, context);
  c->subject = find(context);
  if (c->subject) c->subject->backend = c->backend;
}

void ze_context_ending(struct call *c) {
  struct ze_context *context = ze_state(c->subject, TYPE_CONTEXT);
  ze_never_returned(c);
  if (!context || !ze_lock(context)) return;
  for (struct ze_track *track = context->tracks; track; track = track->next) {
    ze_finished(track, context->serial);
    retire(track);
  }
  ze_destroy_own_events(context);
  context->generation++;
  ze_unlock(context);
  ze_detach(c->subject, context);
}

/* ---- Queues and fences ---- */

static struct ze_track *spare_track(struct ze_context *context) {
  struct ze_track *track = context->spare_tracks;
  if (track) {
    context->spare_tracks = track->next_spare;
    ze_finished(track, context->serial);
    return track;
  }
  track = malloc(sizeof *track);
  if (!track) return NULL;
  *track = (struct ze_track){.context = context, .last = &track->first, .next = context->tracks};
  context->tracks = track;
  return track;
}

struct ze_track *ze_new_track(struct call *c, void *context_handle, void *device_handle,
                              const struct ze_queue_desc *desc, void *handle, bool immediate) {
  struct ze_device *device = ze_device(c, device_handle, NULL);
  struct ze_context *context = ze_context(c, context_handle);
  if (!device || !context || !ze_lock(context)) return NULL;
  struct ze_clock *clock = ze_clock_of(context, device);
  struct ze_track *track = clock ? spare_track(context) : NULL;
  if (track) {
    track->clock = clock;
    track->id = new_id();
    track->handle = handle;
    track->next_poll = POLL_EVERY;
    track->in_order = immediate && ZE_READ(desc)->flags & ZE_QUEUE_IN_ORDER;
    track->synchronous = ZE_READ(desc)->mode == ZE_SYNCHRONOUS;
    DESCRIBE(TOPIC_QUEUE, track->id, (uintptr_t)handle, device->id, !track->in_order);
  }
  ze_unlock(context);
  return track;
}

/* Programs do destroy queues that are still at work, so its commands stay pending.
 * If its context has ended first, the track may be another handle's by now. */
void ze_retire(struct ze_track *track, const void *handle) {
  if (!track || !ze_lock(track->context)) return;
  ze_poll(track->context);
  if (track->handle == handle) retire(track);
  ze_unlock(track->context);
}

static void note_finished(struct ze_track *track, uint64_t serial) {
  if (!ze_lock(track->context)) return;
  ze_finished(track, serial);
  ze_unlock(track->context);
}

/* Waits for an immediate list that is being destroyed, and reads its stamps. Intel's GPU driver is about
 * to wait in the same way. Afterwards its events still point to the list, and a query writes there. */
void ze_drain(struct ze_track *track) {
  struct ze_context *context = track->context;
  if (!track->clock->device->intel_gpu || context->inherited || !LOAD(track->first)) return;
  uint64_t serial = LOAD(context->serial);
  if (ZE(context->lib, zeCommandListHostSynchronize, track->handle, UINT64_MAX)) return;
  struct call internal;
  struct call *outer = internal_call_begins(&internal, context->lib);
  note_finished(track, serial);
  internal_call_ends(&internal, outer);
}

struct ze_track *ze_track_of(const struct object *o) {
  struct ze_list *list = ze_state(o, TYPE_COMMANDS);
  return list ? list->track : ze_state(o, TYPE_QUEUE);
}

uint32_t ze_track_device(const struct ze_track *track) { return track->clock->device->id; }

void ze_queue_created(struct call *c, void *context, void *device, const struct ze_queue_desc *desc, void **queue) {
  struct object *o = ze_made(c, queue);
  if (o) o->state = ze_new_track(c, context, device, desc, *queue, false);
}

void ze_queue_destroyed(struct call *c) {
  struct ze_track *track = c->status ? NULL : ze_state(&c->hook.last, TYPE_QUEUE);
  if (!track) return;
  ze_disconnect(c->subject, track);
  ze_retire(track, (void *)key_of(&c->hook.last));
}

/* A wait shows the end of only those submissions that were accepted before it began. */
void ze_queue_awaiting(struct call *c) {
  struct ze_track *track = ze_track_of(c->subject);
  c->hook.state = track;
  if (track) c->hook.value = LOAD(track->context->serial);
}

void ze_fence_awaiting(struct call *c) {
  struct fence *f = ze_state(c->subject, TYPE_OBJECT);
  if (!f) return;
  c->hook.state = f->track;
  c->hook.value = LOAD(f->serial);
}

void ze_queue_awaited(struct call *c) {
  if (!c->status && c->hook.state) note_finished(c->hook.state, c->hook.value);
}

void ze_device_awaited(struct call *c) {
  if (!c->status) sweep_all();
}

void ze_fence_created(struct call *c, void **fence) {
  struct fence *f = ze_attach(ze_made(c, fence), ZE_A_FENCE, sizeof *f);
  if (f) *f = (struct fence){.track = ze_track_of(c->subject)};
}

void ze_fence_submitted(void *fence, uint64_t serial) {
  struct fence *f = ze_state(find(fence), TYPE_OBJECT);
  if (f) STORE(f->serial, serial);
}
