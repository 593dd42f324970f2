/* What happens around an enqueue. */
#include "opencl.h"

void **opencl_enqueuing(struct call *c, struct enqueue *e, void **event, bool may_add_event) {
  e->command.id = 0;
  e->timed = false;
  e->own_event = NULL;
  if (!c->on || session.host_only) return event;
  e->timed = start_command(&e->command, c->function, c->kernel);
  e->command.flags |= c->hook.command_flags;
  struct queue *q = queue_of(c->subject);
  return !event && may_add_event && e->timed && q && q->profiling ? &e->own_event : event;
}

static void note_dependencies(struct queue *q, uint32_t waits, void **wait_list) {
  for (uint32_t i = 0; wait_list && i < waits && !q->follows_others; i++) {
    struct queue *other = queue_of(find_typed(wait_list[i], TYPE_EVENT));
    if (other && other != q) STORE(q->follows_others, true);
  }
}

void opencl_enqueued(struct call *c, struct enqueue *e, void **event, uint32_t waits, void **wait_list) {
  struct queue *q = queue_of(c->subject);
  void *handle = event ? *event : NULL;
  struct object *shared = handle && event != &e->own_event ? created(c, handle, TYPE_EVENT, 0) : NULL;
  if (q) note_dependencies(q, waits, wait_list);
  if (q && shared) {
    shared->owner = q;
    shared->hidden = q->hidden && !(q->device && q->device->lenient);
  }
  if (!e->command.id) return;

  enum outcome outcome = e->timed ? OUTCOME_NO_STAMPS : OUTCOME_NOT_SAMPLED;
  if (e->timed && handle && q && q->profiling && (e->own_event || !REAL(c->lib, clRetainEvent)(handle))) {
    if (watch(q, e->command.id, handle, shared))
      outcome = OUTCOME_PENDING;
    else
      REAL(c->lib, clReleaseEvent)(handle);
  }
  e->command.enqueue = c->start;
  e->command.enqueued = c->end;
  e->command.queue = q ? q->id : 0;
  put_command(&e->command, c->function, c->kernel, outcome);
  if (q) poll_if_due(q);
}

void queue_used(struct call *c, void *handle) {
  if (queue_of(c->subject)) return;
  adopt_queue(c, handle);
  about(c, handle);
}

void launch_shape(struct call *c, struct command *command, void *kernel, uint32_t dims, const size_t *global,
                  const size_t *local) {
  if (!c->kernel && adopt(kernel, TYPE_KERNEL, c->backend)) {
    notify(NOTICE_UNSEEN, functions[c->function].name);
    kernel_created(c, kernel);
    c->kernel = kernel_id(find(kernel));
  }
  dims = MIN(dims, 3);
  for (uint32_t d = 0; d < 3; d++) {
    command->global[d] = d >= dims ? 1 : global ? global[d] : 0;
    command->local[d] = !local ? 0 : d < dims ? local[d] : 1;
  }
  struct queue *q = queue_of(c->subject);
  if (q) command->simd = simd_width(c, q->device, kernel, dims, local);
}

void task_shape(struct call *c, struct command *command, void *kernel) {
  const size_t one = 1;
  launch_shape(c, command, kernel, 1, &one, &one);
}

void command_buffer_created(struct call *c, void *buffer, void **queue_list) {
  struct object *o = c->status ? NULL : find_typed(buffer, TYPE_COMMANDS);
  if (o) o->owner = queue_of(find(queue_list[0]));
}

void command_buffer_enqueued(struct call *c, uint32_t count, void **queue_list) {
  void *queue;
  if (count && peek(&queue, queue_list, sizeof queue) == sizeof queue) about(c, queue);
  c->hook.command_flags = COMMAND_BATCH;
}
