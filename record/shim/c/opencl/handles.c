/* Handles that the program uses although we have not counted a reference to them.
 *
 * Such a handle is either an object that the program released and has got back by a query, or an object that an
 * unknown function made. The second kind may lie at the address of a released object. So the entry of a released
 * object cannot be trusted, and the driver is asked again. */
#include "opencl.h"

struct object *adopt_unseen(struct call *c, void *handle, enum object_type type) {
  notify(NOTICE_UNSEEN, functions[c->function].name);
  struct object *o = find(handle);
  if (is_held(o, type)) return o;
  o = adopt(handle, type, c->backend);
  if (!o) return NULL;
  /* Its references are counted from here on, though not logged, so that its release is seen. */
  o->refs = 1;
  o->serial = next_in_block(&self.objects, &session.control->next_object);
  return o;
}

struct object *queue_entry_of(struct call *c, void *event) {
  return find_typed(QUERY_HANDLE(REAL(c->lib, clGetEventInfo), event, CL_EVENT_COMMAND_QUEUE), TYPE_QUEUE);
}

void renew_entry(struct call *c, struct object *o) {
  void *handle = (void *)key_of(o);
  if (o->type == TYPE_QUEUE) o->owner = use_queue(queue_of(o));
  if (o->type == TYPE_EVENT) set_event_queue(o, queue_of(queue_entry_of(c, handle)));
  if (o->type == TYPE_MEM && o->size) o->size = owned_size(c, handle);
}

/* Only its kernels can keep a released program alive, and a program that has kernels cannot be built. */
void forget_if_released(struct object *program) {
  if (!is_released(program, TYPE_PROGRAM)) return;
  program->type = 0;
  forget(program);
}
