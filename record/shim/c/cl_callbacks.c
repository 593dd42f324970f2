/* The program's callbacks are wrapped because a driver may run them inside one
 * of its calls, where API calls are otherwise taken for the driver's own. */
#include "opencl.h"

#include <stdlib.h>

struct closure {
  void *function, *data;
};

/* Swaps in a trampoline for a callback that is called once. */
static void wrap(struct call *c, void *trampoline, void **callback, void **data) {
  struct closure *closure = *callback ? malloc(sizeof *closure) : NULL;
  if (!closure) return;
  *closure = (struct closure){*callback, *data};
  *callback = trampoline;
  *data = c->hook.state = closure;
}

void callback_registered(struct call *c) {
  if (c->status) free(c->hook.state);
}

static struct closure unwrap(struct closure *closure) {
  struct closure copy = *closure;
  free(closure);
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
  if (status <= CL_COMPLETE) {
    struct call c;
    struct call *outer = errand_begins(&c, NULL);
    collect_event(event);
    errand_ends(&c, outer);
  }
  struct callback_frame frame = callback_begins();
  ((void (*)(void *, int32_t, void *))closure.function)(event, status, closure.data);
  callback_ends(frame);
}

static void on_svm_free(void *queue, uint32_t count, void **pointers, void *data) {
  struct closure closure = unwrap(data);
  struct callback_frame frame = callback_begins();
  ((void (*)(void *, uint32_t, void **, void *))closure.function)(queue, count, pointers, closure.data);
  callback_ends(frame);
}

static void on_context_error(const char *text, const void *details, size_t size, void *data) {
  struct object *closure = data;
  struct callback_frame frame = callback_begins();
  ((void (*)(const char *, const void *, size_t, void *))closure->owner)(text, details, size, closure->state);
  callback_ends(frame);
}

void wrap_destructor(struct call *c, void **callback, void **data) { wrap(c, on_destroyed, callback, data); }
void wrap_event_callback(struct call *c, void **callback, void **data) { wrap(c, on_event, callback, data); }
void wrap_svm_free(struct call *c, void **callback, void **data) { wrap(c, on_svm_free, callback, data); }

/* This one is called any number of times, so its closure is kept for good. */
void wrap_context_notify(struct call *c, void **callback, void **data) {
  struct object *closure = *callback ? intern(CLOSURES, mix(mix(0, (uintptr_t)*callback), (uintptr_t)*data)) : NULL;
  (void)c;
  if (!closure) return;
  closure->owner = *callback;
  closure->state = *data;
  *callback = on_context_error;
  *data = closure;
}
