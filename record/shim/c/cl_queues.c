/* Turning queue profiling on, and answering as if we had not. */
#include "opencl.h"

#include <stdlib.h>

struct queue *queues;

/* The state for a queue's address. It outlives the queue, whose commands may still be pending. */
static struct queue *state_for(void *handle) {
  struct object *home = intern(QUEUES, (uintptr_t)handle);
  if (!home || home->state) return home ? home->state : NULL;
  struct queue *q = calloc(1, sizeof *q);
  if (!q) return NULL;
  prepare_queue(q);
  for (q->next = LOAD(queues); !CAS(queues, &q->next, q);) {
  }
  return home->state = q;
}

static bool may_force(uint64_t flags) {
  return !session.host_only && !session.stopped && !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

static struct queue *forced(struct call *c, void *handle) {
  struct queue *q = state_for(handle);
  if (q) q->list_changed = false;
  return c->hook.state = q;
}

/* If the driver refuses our version of a call, it gets the program's, and gives its own answer to that. */
void *create_queue(struct call *c, clCreateCommandQueue_fn *real, void *context, void *device, uint64_t flags,
                   void *status) {
  void *handle = may_force(flags) ? real(context, device, flags | CL_QUEUE_PROFILING_ENABLE, status) : NULL;
  if (!handle) return real(context, device, flags, status);
  forced(c, handle);
  return handle;
}

void *create_queue_with_list(struct call *c, clCreateCommandQueueWithProperties_fn *real, void *context,
                             void *device, void *list, void *status) {
  uint64_t asked[MAX_LIST_WORDS], ours[MAX_LIST_WORDS + 2] = {0};
  size_t words = peek_pairs(asked, list), at = 0;
  memcpy(ours, asked, words * sizeof *ours);
  while (ours[at] && ours[at] != CL_QUEUE_PROPERTIES) at += 2;
  bool force = (words || !list) && may_force(ours[at + 1]);
  ours[at] = CL_QUEUE_PROPERTIES;
  ours[at + 1] |= CL_QUEUE_PROFILING_ENABLE;

  void *handle = force ? real(context, device, ours, status) : NULL;
  if (!handle) return real(context, device, list, status);
  struct queue *q = forced(c, handle);
  if (q) {
    q->list_changed = true;
    q->asked_words = words;
    memcpy(q->asked, asked, words * sizeof *asked);
  }
  return handle;
}

static struct queue *describe_queue(struct call *c, struct object *o, void *device, bool hidden) {
  struct queue *q = o ? state_for((void *)key_of(o)) : NULL;
  if (!q) return NULL;
  uint64_t flags = query_value(REAL(c->lib, clGetCommandQueueInfo), (void *)key_of(o), CL_QUEUE_PROPERTIES, 8);
  q->lib = c->lib;
  q->device = device_object(c, device);
  q->id = new_id();
  q->profiling = flags & CL_QUEUE_PROFILING_ENABLE;
  q->out_of_order = flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  q->hidden = hidden;
  q->list_changed &= hidden;
  q->follows_others = false;
  o->owner = q;
  if (q->device) o->backend = q->device->backend;
  DESCRIBE(TOPIC_QUEUE, q->id, key_of(o), q->device ? q->device->id : 0, q->out_of_order);
  return q;
}

void queue_created(struct call *c, void *handle, void *device) {
  if (!c->status) describe_queue(c, find_typed(handle, TYPE_QUEUE), device, c->hook.state != NULL);
}

struct queue *adopt_queue(struct call *c, void *handle) {
  notify(NOTICE_UNSEEN, functions[c->function].name);
  void *device = QUERY_HANDLE(REAL(c->lib, clGetCommandQueueInfo), handle, CL_QUEUE_DEVICE);
  return describe_queue(c, adopt(handle, TYPE_QUEUE, NO_BACKEND), device, false);
}

static void hide_flag(void *flags) { *(unsigned char *)flags &= ~CL_QUEUE_PROFILING_ENABLE; }

int32_t get_queue_info(struct call *c, info_fn *real, void *queue, uint32_t name, size_t room, void *value,
                       size_t *size) {
  struct queue *q = queue_of(c->subject);
  if (q && q->list_changed && name == CL_QUEUE_PROPERTIES_ARRAY) {
    size_t bytes = q->asked_words * sizeof *q->asked, ignored;
    int32_t status = real(queue, name, 0, NULL, &ignored);
    if (status) return status;
    if (value && room < bytes) return CL_INVALID_VALUE;
    if (value) memcpy(value, q->asked, bytes);
    if (size) *size = bytes;
    return 0;
  }
  int32_t status = real(queue, name, room, value, size);
  if (!status && q && q->hidden && name == CL_QUEUE_PROPERTIES && value) hide_flag(value);
  return status;
}

int32_t set_queue_property(struct call *c, clSetCommandQueueProperty_fn *real, void *queue, uint64_t flags,
                           uint32_t enable, uint64_t *old) {
  struct queue *q = queue_of(c->subject);
  bool keep_on = q && q->profiling && !enable && may_force(0);
  int32_t status = real(queue, keep_on ? flags & ~(uint64_t)CL_QUEUE_PROFILING_ENABLE : flags, enable, old);
  if (status || !q) return status;
  if (old && q->hidden) hide_flag(old);
  if (flags & CL_QUEUE_PROFILING_ENABLE) {
    q->hidden = keep_on;
    q->profiling = keep_on || enable;
  }
  if (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE && enable) q->out_of_order = true;
  return status;
}

int32_t get_profiling_info(struct call *c, info_fn *real, void *event, uint32_t name, size_t room, void *value,
                           size_t *size) {
  if (c->subject && c->subject->type == TYPE_EVENT && c->subject->hidden) return CL_PROFILING_INFO_NOT_AVAILABLE;
  return real(event, name, room, value, size);
}
