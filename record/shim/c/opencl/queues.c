/* Forcing profiling on for a queue, and answering the program's queries as if we had not. */
#include "opencl.h"

/* ---- Making and releasing queues ---- */

static bool may_force(uint64_t flags) {
  return !session.host_only && !session.stopped && !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

/* Returns the place of the key CL_QUEUE_PROPERTIES in a list, or else of the list's end. */
static size_t flags_key_in(const uint64_t *list) {
  size_t at = 0;
  while (list[at] && list[at] != CL_QUEUE_PROPERTIES) at += 2;
  return at;
}

/* If the driver refuses our version of a call, it gets the program's, and gives its own answer to that.
 * These two leave an enum forcing in hook.value. */
void *create_queue(struct call *c, clCreateCommandQueue_fn *real, void *context, void *device, uint64_t flags,
                   void *status) {
  c->hook.value = FLAG_ADDED;
  void *handle = may_force(flags) ? real(context, device, flags | CL_QUEUE_PROFILING_ENABLE, status) : NULL;
  if (handle) return handle;
  c->hook.value = NOT_FORCED;
  return real(context, device, flags, status);
}

void *create_queue_with_list(struct call *c, clCreateCommandQueueWithProperties_fn *real, void *context,
                             void *device, void *list, void *status) {
  uint64_t asked[MAX_LIST_WORDS], ours[MAX_LIST_WORDS + 2] = {0};
  size_t words = peek_pairs(asked, list);
  copy_unsanitized(ours, asked, words * sizeof *ours);
  size_t at = flags_key_in(ours);
  bool force = (words || !list) && may_force(ours[at + 1]);
  if (list)
    c->hook.value = ours[at] ? FLAG_ADDED : PAIR_ADDED;
  else
    c->hook.value = LIST_ADDED;
  ours[at] = CL_QUEUE_PROPERTIES;
  ours[at + 1] |= CL_QUEUE_PROFILING_ENABLE;

  void *handle = force ? real(context, device, ours, status) : NULL;
  if (handle) return handle;
  c->hook.value = NOT_FORCED;
  return real(context, device, list, status);
}

bool is_forcing_profiling(const struct call *c) {
  bool makes_queue = c->function == FN_clCreateCommandQueue || c->function == FN_clCreateCommandQueueWithProperties ||
                     c->function == FN_clCreateCommandQueueWithPropertiesKHR;
  return makes_queue && c->hook.value != NOT_FORCED;
}

static void describe_queue(struct call *c, struct object *o, void *device, enum forcing forcing) {
  struct queue *q = o ? new_queue(o) : NULL;
  if (!q) return;
  void *handle = (void *)key_of(o);
  uint64_t flags = query_value(REAL(c->lib, clGetCommandQueueInfo), handle, CL_QUEUE_PROPERTIES, 8);
  q->lib = c->lib;
  q->device = device_object(c, device);
  q->id = new_id();
  q->refuses_events = q->device && refuses_events(c, q->device, handle);
  q->profiling = flags & CL_QUEUE_PROFILING_ENABLE && !q->refuses_events;
  q->out_of_order = flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  q->forcing = forcing;
  q->hidden = forcing != NOT_FORCED;
  q->follows_others = false;
  if (q->device) o->backend = q->device->backend;
  if (q->device && flags & CL_QUEUE_ON_DEVICE) allow_child_kernels(q->device);
  DESCRIBE(TOPIC_QUEUE, q->id, key_of(o), q->device ? q->device->id : 0, q->out_of_order);
}

void queue_created(struct call *c, void *handle, void *device) {
  if (!c->status) describe_queue(c, find_typed(handle, TYPE_QUEUE), device, c->hook.value);
}

void adopt_queue(struct call *c, void *handle) {
  void *device = QUERY_HANDLE(REAL(c->lib, clGetCommandQueueInfo), handle, CL_QUEUE_DEVICE);
  describe_queue(c, adopt_unseen(c, handle, TYPE_QUEUE), device, NOT_FORCED);
  set_subject(c, handle);
}

/* Runs before the last release. The call takes over the entry's place among the queue's users, and queue_released
 * gives that up. The entry stays for as long as it has the state. For a while after that, its field hidden still
 * says whether the queue's events may show their stamps. */
void queue_ending(struct call *c) {
  struct queue *q = SWAP(c->subject->owner, NULL);
  c->hook.state = q;
  c->subject->hidden = q && hides_stamps(q);
  forget(c->subject);
}

void queue_released(struct call *c) {
  struct queue *q = c->hook.state;
  if (q && c->status) {
    c->subject->owner = q;
  } else if (q) {
    collect_from_released(q);
    stop_using_queue(q);
  }
}

/* ---- Answering queries ---- */

/* A driver that says that it has written the flags may not have. */
static void hide_flag(void *flags) {
  unsigned char *low_byte = flags;
  if (flags && readable(flags, 1) && *low_byte & CL_QUEUE_PROFILING_ENABLE) *low_byte &= ~CL_QUEUE_PROFILING_ENABLE;
}

/* Takes what we added out of the driver's list of properties, and returns the list's new size. */
static size_t undo_forcing(enum forcing forcing, uint64_t *list, size_t bytes) {
  size_t at = flags_key_in(list);
  if (!list[at]) return bytes;
  if (forcing == LIST_ADDED) return 0;
  if (forcing == FLAG_ADDED) {
    list[at + 1] &= ~(uint64_t)CL_QUEUE_PROFILING_ENABLE;
    return bytes;
  }
  for (; at + 2 < bytes / sizeof *list; at++) list[at] = list[at + 2];
  return bytes - 2 * sizeof *list;
}

/* Intel's GPU driver has a list even for a queue that was made without one. */
static int32_t get_property_list(struct queue *q, info_fn *real, void *queue, size_t room, void *value, size_t *size) {
  enum { MOST_WORDS = MAX_LIST_WORDS + 2 };
  uint64_t list[MOST_WORDS + 2] = {0}; /* it ends with a 0 key, whatever the driver writes */
  size_t bytes = 0;
  int32_t status = real(queue, CL_QUEUE_PROPERTIES_ARRAY, MOST_WORDS * sizeof *list, list, &bytes);
  if (status) return status;
  bytes = undo_forcing(q->forcing, list, MIN(bytes, MOST_WORDS * sizeof *list));
  if (value && room < bytes) {
    /* The driver's list is no shorter, so it refuses too. Some drivers give the size even then. */
    size_t given = SIZE_MAX;
    status = real(queue, CL_QUEUE_PROPERTIES_ARRAY, room, value, &given);
    if (size && given != SIZE_MAX) *size = MIN(given, bytes);
    return status;
  }
  if (value) copy_unsanitized(value, list, bytes);
  if (size) *size = bytes;
  return 0;
}

int32_t get_queue_info(struct call *c, info_fn *real, void *queue, uint32_t name, size_t room, void *value,
                       size_t *size) {
  struct queue *q = queue_of(c->subject);
  if (q && q->forcing && name == CL_QUEUE_PROPERTIES_ARRAY) return get_property_list(q, real, queue, room, value, size);
  int32_t status = real(queue, name, room, value, size);
  if (!status && q && q->hidden && name == CL_QUEUE_PROPERTIES && room) hide_flag(value);
  return status;
}

int32_t set_queue_property(struct call *c, clSetCommandQueueProperty_fn *real, void *queue, uint64_t flags,
                           uint32_t enable, uint64_t *old) {
  struct queue *q = queue_of(c->subject);
  bool keep_on = q && q->profiling && !enable && may_force(0);
  int32_t status = real(queue, keep_on ? flags & ~(uint64_t)CL_QUEUE_PROFILING_ENABLE : flags, enable, old);
  if (status || !q) return status;
  if (q->hidden) hide_flag(old);
  if (flags & CL_QUEUE_PROFILING_ENABLE) {
    q->hidden = keep_on;
    q->profiling = (keep_on || enable) && !q->refuses_events;
  }
  if (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE && enable) q->out_of_order = true;
  return status;
}

/* An event with no live entry was made by a function that we do not know, or the
 * program has released it and asks from a callback. Either way its queue decides. */
static bool is_hidden(struct call *c, void *event) {
  if (c->subject && LOAD(c->subject->refs) > 0) return c->subject->type == TYPE_EVENT && c->subject->hidden;
  if (!event || session.host_only) return false;
  hooks_begin(c);
  struct object *queue = queue_entry_of(c, event);
  hooks_end(c);
  struct queue *q = queue_of(queue);
  return q ? hides_stamps(q) : queue && queue->hidden;
}

int32_t get_profiling_info(struct call *c, info_fn *real, void *event, uint32_t name, size_t room, void *value,
                           size_t *size) {
  return is_hidden(c, event) ? CL_PROFILING_INFO_NOT_AVAILABLE : real(event, name, room, value, size);
}
