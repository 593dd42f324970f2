/* Graphs. While a list records, what is appended to it does not run but goes into a graph. The
 * specification calls that capture, which here is the word for --capture. Each time that the graph
 * is appended to a list, its commands are counted. They have no events of ours, and so no times.
 *
 * Another list joins a recording when it waits for an event that was signalled inside. The owner field
 * of a list's or an event's entry holds the ID of the last recording that it was in. The driver is not
 * asked instead, because it knows that a list has joined only once it has the append with our event. */
#include "level_zero.h"

#include <stdlib.h>

struct ze_recording {
  struct ze_recording *next;
  void *id;
  void *list;  /* the one that began it */
  void *graph; /* NULL until the program has a handle for it */
  bool paused;
  struct ze_steps steps;
};

struct ze_recording *ze_recordings;
static struct os_lock recordings_lock;

void ze_graphs_forked(void) {
  ze_recordings = NULL;
  recordings_lock = (struct os_lock){0};
}

/* ---- Graphs, executable or not: the steps that their handles stand for ---- */

static const struct ze_steps *steps_of(void *graph) {
  struct object *o = lookup(ZE_GRAPHS, (uintptr_t)graph);
  return o ? o->state : NULL;
}

/* With NULL for steps, the graph is forgotten. */
static void set_steps(void *graph, const struct ze_steps *steps) {
  struct object *o = cached(ZE_GRAPHS, (uintptr_t)graph);
  if (!o) return;
  struct ze_steps *copy = steps ? malloc(sizeof *copy) : NULL;
  if (copy) *copy = ze_copy_steps(steps);
  struct ze_steps *old = SWAP(o->state, copy);
  if (old) free(old->at);
  free(old);
}

void ze_graph_created(struct call *c, void **graph) {
  if (!c->status) set_steps(*graph, &(struct ze_steps){0});
}

void ze_graph_instantiated(struct call *c, void *graph, void **executable) {
  if (!c->status) set_steps(*executable, steps_of(graph));
}

void ze_graph_appending(struct call *c) { c->hook.command_flags |= COMMAND_BATCH; }

void ze_graph_appended(struct call *c, void *executable) {
  if (c->status || session.host_only) return;
  const struct ze_steps *steps = steps_of(executable);
  static bool reported;
  if (!steps && !SWAP(reported, true)) notify(NOTICE_UNSEEN, functions[c->function].name);
  for (size_t i = 0; steps && i < steps->count; i++) ze_append_from_graph(c, &steps->at[i]);
}

/* ---- Recordings ---- */

/* Returns the recording that a list or an event is in. It needs the lock. */
static struct ze_recording *recording_of(const struct object *o) {
  struct ze_recording *r = o ? ze_recordings : NULL;
  while (r && r->id != o->owner) r = r->next;
  return r;
}

static bool is_under_way(const struct ze_recording *r) { return r && !r->paused; }

void ze_recording_begun(struct call *c, void *list, void *graph) {
  static uintptr_t last_id;
  if (c->status || session.host_only) return;
  if (!c->subject) return notify(NOTICE_UNSEEN, functions[c->function].name);
  struct ze_recording *r = malloc(sizeof *r);
  if (!r) return notify(NOTICE_LOST, "it ran out of memory");
  os_lock(&recordings_lock);
  *r = (struct ze_recording){.next = ze_recordings, .id = (void *)++last_id, .list = list, .graph = graph};
  c->subject->owner = r->id;
  STORE(ze_recordings, r);
  os_unlock(&recordings_lock);
}

void ze_recording_named(struct call *c, void **graph) {
  os_lock(&recordings_lock);
  struct ze_recording *r = c->status ? NULL : recording_of(c->subject);
  if (r && graph) r->graph = *graph;
  os_unlock(&recordings_lock);
}

void ze_recording_ended(struct call *c, void *list, void **graph) {
  /* These two say that it has ended, though with a graph that cannot run. */
  if (c->status && c->status != ZE_UNJOINED_FORKS && c->status != ZE_INVALID_GRAPH_EXP) return;
  ze_recording_named(c, graph);
  ze_end_recording(list);
}

void ze_end_recording(void *handle) {
  if (!handle || !LOAD(ze_recordings)) return;
  os_lock(&recordings_lock);
  struct ze_recording **link = &ze_recordings;
  while (*link && (*link)->list != handle && (*link)->graph != handle) link = &(*link)->next;
  struct ze_recording *r = *link;
  if (r) STORE(*link, r->next);
  os_unlock(&recordings_lock);
  if (!r) return;
  if (r->graph) set_steps(r->graph, &r->steps);
  free(r->steps.at);
  free(r);
}

/* This runs before the driver's call, after which another thread's graph may have the address. */
void ze_graph_ending(struct call *c, void *graph) {
  (void)c;
  ze_end_recording(graph);
  set_steps(graph, NULL);
}

void ze_recording_paused(struct call *c, void *graph, bool paused) {
  os_lock(&recordings_lock);
  for (struct ze_recording *r = ze_recordings; r && !c->status; r = r->next)
    if (r->graph == graph) r->paused = paused;
  os_unlock(&recordings_lock);
}

bool ze_records_slowly(struct call *c, uint32_t waits, void **wait_list) {
  if (!c->subject) return false;
  if (!readable(wait_list, waits * sizeof *wait_list)) waits = 0;
  os_lock(&recordings_lock);
  struct ze_recording *r = recording_of(c->subject);
  for (uint32_t i = 0; i < waits && !is_under_way(r); i++) r = recording_of(find(wait_list[i]));
  bool records = is_under_way(r);
  if (records) c->subject->owner = r->id;
  os_unlock(&recordings_lock);
  return records;
}

void ze_record(struct call *c, struct ze_step step, void *event) {
  if (c->status) return;
  struct object *signalled = step.kind == ZE_RESET ? NULL : find_typed(event, TYPE_EVENT);
  step.command.flags |= COMMAND_BATCH;
  os_lock(&recordings_lock);
  struct ze_recording *r = recording_of(c->subject);
  if (r && signalled) signalled->owner = r->id;
  if (r && step.kind == ZE_COMMAND) ze_push_step(&r->steps, &step);
  os_unlock(&recordings_lock);
}
