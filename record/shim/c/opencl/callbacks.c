/* Wrapping the program's callbacks. A driver may run one inside one of its calls,
 * where the callback's API calls would otherwise be taken for the driver's own. */
#include "opencl.h"

#include <stdlib.h>

struct closure {
  void *function, *data;
  struct queue *queue; /* for an event's callback: the event's queue, which counts the closure as a user */
};

/* Swaps in a trampoline, and leaves the closure in hook.state. */
static void wrap(struct call *c, void *trampoline, void **callback, void **data) {
  struct closure *closure = *callback ? malloc(sizeof *closure) : NULL;
  if (!closure) return;
  *closure = (struct closure){.function = *callback, .data = *data};
  *callback = trampoline;
  *data = closure;
  c->hook.state = closure;
}

void callback_registered(struct call *c) {
  struct closure *closure = c->hook.state;
  if (!c->status || !closure) return;
  stop_using_queue(closure->queue);
  free(closure);
}

/* Frees the closure of a callback that is called only once, and returns a copy. */
static struct closure unwrap(struct closure *closure) {
  struct closure copy = *closure;
  hide_from_sanitizer(1);
  free(closure);
  hide_from_sanitizer(-1);
  return copy;
}

static void on_destroyed(void *object, void *data) {
  struct closure closure = unwrap(data);
  struct callback_frame frame = callback_begins();
  ((void (*)(void *, void *))closure.function)(object, closure.data);
  callback_ends(frame);
}

static void on_event(void *event, int32_t status, void *data) {
  struct closure closure = unwrap(data);
  struct call c;
  struct call *outer;
  if (status <= CL_COMPLETE) {
    outer = internal_call_begins(&c, NULL);
    collect_event(closure.queue, event);
    internal_call_ends(&c, outer);
  }
  struct callback_frame frame = callback_begins();
  ((void (*)(void *, int32_t, void *))closure.function)(event, status, closure.data);
  callback_ends(frame);
  if (!closure.queue) return;
  outer = internal_call_begins(&c, NULL);
  stop_using_queue(closure.queue);
  internal_call_ends(&c, outer);
}

static void on_svm_free(void *queue, uint32_t count, void **pointers, void *data) {
  struct closure closure = unwrap(data);
  struct callback_frame frame = callback_begins();
  ((void (*)(void *, uint32_t, void **, void *))closure.function)(queue, count, pointers, closure.data);
  callback_ends(frame);
}

/* Under cl_intel_driver_diagnostics the driver also comments on our own calls, and on the profiling that we force. */
static bool is_hint_about_us(const char *text) {
  if (!self.busy || !text) return false;
  bool call_is_ours = !self.caller;
  if (call_is_ours) return starts_with(text, "Performance hint:");
  return is_forcing_profiling(self.busy) && (starts_with(text, "Performance hint: Profiling adds") ||
                                             starts_with(text, "Performance hint: Profiled kernels"));
}

static void on_context_error(const char *text, const void *details, size_t size, void *data) {
  struct closure *closure = data;
  if (is_hint_about_us(text)) return;
  struct callback_frame frame = callback_begins();
  ((void (*)(const char *, const void *, size_t, void *))closure->function)(text, details, size, closure->data);
  callback_ends(frame);
}

void wrap_context_notify(struct call *c, void **callback, void **data) { wrap(c, on_context_error, callback, data); }
void wrap_destructor(struct call *c, void **callback, void **data) { wrap(c, on_destroyed, callback, data); }
void wrap_svm_free(struct call *c, void **callback, void **data) { wrap(c, on_svm_free, callback, data); }

void wrap_event_callback(struct call *c, void **callback, void **data) {
  wrap(c, on_event, callback, data);
  struct closure *closure = c->hook.state;
  if (closure) closure->queue = use_queue(queue_of(c->subject));
}

/* A context's callback may come at any time until the context dies, which nothing
 * tells us. So its closure is kept until another context has the same address. */
void keep_context_notify(struct call *c, void *context) {
  struct object *entry = context ? cached(CLOSURES, (uintptr_t)context) : NULL;
  if (entry) free(SWAP(entry->state, c->hook.state));
  if (!context) free(c->hook.state);
}
