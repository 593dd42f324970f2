/* Moves that enqueue commands and wait for them. */
#include "random.h"

/* The arguments that every enqueue has. */
struct links {
  cl_command_queue queue;
  cl_uint count;
  cl_event *list, *event;
  cl_event waits[2], result;
};

static void choose_links(struct links *links) {
  *links = (struct links){.queue = one_in(32) ? NULL : me->queue};
  for (unsigned tries = below(3); tries > 0; tries--) {
    links->waits[links->count] = any(EVENT);
    links->count += links->waits[links->count] != NULL;
  }
  links->list = links->count ? links->waits : NULL;
  /* Intel's runtime may crash some time after it has refused a wait list. */
  if (on_pocl && one_in(32)) links->count = 0;
  links->event = one_in(2) ? &links->result : NULL;
}

/* The barrier keeps the order on an out-of-order queue. */
static bool enqueued(struct links *links, cl_int status) {
  if (status) return false;
  keep(EVENT, links->result);
  cl_command_queue_properties flags;
  CALL(clGetCommandQueueInfo, me->queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL);
  if (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) CALL(clEnqueueBarrierWithWaitList, me->queue, 0, NULL, NULL);
  return true;
}

/* Supplies the queue, the wait list and the event, and says whether the driver accepted the command. */
#define ENQUEUE(function, ...)                                                              \
  ({                                                                                        \
    struct links l;                                                                         \
    choose_links(&l);                                                                       \
    enqueued(&l, CALL(function, l.queue, ##__VA_ARGS__, l.count, l.list, l.event));         \
  })

void make_gate(void) {
  if (me->gate_count == MOST_GATES) open_gates();
  cl_event gate = CREATE(clCreateUserEvent, MOSTLY(context, NULL));
  if (CALL(clRetainEvent, gate)) return;
  me->gates[me->gate_count++] = gate;
  keep(EVENT, gate);
}

void open_gates(void) {
  while (me->gate_count) {
    cl_event gate = me->gates[--me->gate_count];
    if (one_in(8)) CALL(clSetUserEventStatus, gate, CL_RUNNING);
    CALL(clSetUserEventStatus, gate, CL_COMPLETE);
    drop(EVENT, gate);
  }
}

static cl_bool maybe_block(void) {
  if (!one_in(4)) return CL_FALSE;
  open_gates();
  return CL_TRUE;
}

/* Waits for all of the player's commands and their callbacks, and prints what they read. */
void settle(void) {
  open_gates();
  CALL(clFinish, me->queue);
  say_bytes(me->host, BYTES);
  await_callbacks(&me->prompt);
}

void wait_for_events(void) {
  open_gates();
  cl_event events[] = {any(EVENT), any(EVENT)};
  CALL(clWaitForEvents, below(3), MOSTLY(events, NULL));
}

/* The new queue's commands wait for the old one's. */
void switch_queue(void) {
  cl_command_queue next = any(QUEUE);
  cl_event last;
  if (CALL(clRetainCommandQueue, next)) return;
  CHECK(CALL(clEnqueueMarkerWithWaitList, me->queue, 0, NULL, &last));
  CALL(clFlush, me->queue);
  CHECK(CALL(clEnqueueBarrierWithWaitList, next, 1, &last, NULL));
  drop(EVENT, last);
  drop(QUEUE, me->queue);
  me->queue = next;
}

void synchronize(void) {
  cl_event event = NULL;
  switch (below(5)) {
  case 0: ENQUEUE(clEnqueueMarkerWithWaitList); break;
  case 1: ENQUEUE(clEnqueueBarrierWithWaitList); break;
  case 2: CALL(clEnqueueBarrier, MOSTLY(me->queue, NULL)); break;
  case 3: CALL(clFlush, MOSTLY(me->queue, NULL)); break;
  case 4: CALL(clEnqueueMarker, me->queue, MOSTLY(&event, NULL)); break;
  }
  keep(EVENT, event);
}

void transfer(void) {
  cl_mem buffer = any(BUFFER);
  size_t offset = 4 * below(32);
  size_t size = MOSTLY(4 + 4 * below(32), 2 * BYTES);
  const size_t origin[] = {below(4), below(4), 0};
  const size_t region[] = {8, MOSTLY(4, 0), 1};
  const void *from = pattern + below(256);
  switch (below(7)) {
  case 0: ENQUEUE(clEnqueueReadBuffer, buffer, maybe_block(), offset, size, MOSTLY(me->host, NULL)); break;
  case 1: ENQUEUE(clEnqueueWriteBuffer, buffer, maybe_block(), offset, size, MOSTLY(from, NULL)); break;
  case 2: ENQUEUE(clEnqueueFillBuffer, buffer, MOSTLY(from, NULL), MOSTLY(4, 3), offset, size); break;
  case 3: ENQUEUE(clEnqueueCopyBuffer, buffer, any(BUFFER), 0, 192, MOSTLY(64, 2 * BYTES)); break;
  case 4: ENQUEUE(clEnqueueReadBufferRect, buffer, maybe_block(), origin, origin, region, 16, 0, 0, 0, me->host); break;
  case 5: ENQUEUE(clEnqueueWriteBufferRect, buffer, maybe_block(), origin, origin, region, 16, 0, 16, 0, from); break;
  case 6: ENQUEUE(clEnqueueMigrateMemObjects, MOSTLY(1, 0), &buffer, MOSTLY(0, 1 << 20)); break;
  }
}

void transfer_image(void) {
  cl_mem image = any(IMAGE);
  const size_t origin[] = {below(4), below(4), 0};
  const size_t far[] = {8, 8, 0};
  const size_t region[] = {4, MOSTLY(4, 17), 1};
  const cl_uint color[] = {below(256), 1, 2, 3};
  /* PoCL crashes in some copies between an image and a buffer. */
  switch (below(on_pocl ? 4 : 6)) {
  case 0: ENQUEUE(clEnqueueReadImage, image, maybe_block(), origin, region, 0, 0, MOSTLY(me->host, NULL)); break;
  case 1: ENQUEUE(clEnqueueWriteImage, image, maybe_block(), origin, region, 0, 0, pattern + below(256)); break;
  case 2: ENQUEUE(clEnqueueFillImage, image, color, origin, region); break;
  case 3: ENQUEUE(clEnqueueCopyImage, image, any(IMAGE), origin, far, region); break;
  case 4: ENQUEUE(clEnqueueCopyImageToBuffer, image, any(BUFFER), origin, region, 0); break;
  case 5: ENQUEUE(clEnqueueCopyBufferToImage, any(BUFFER), image, 0, origin, region); break;
  }
}

void map(void) {
  cl_mem buffer = any(BUFFER);
  size_t size = MOSTLY(64, 2 * BYTES);
  cl_map_flags flags = ONE_OF(cl_map_flags, CL_MAP_READ, CL_MAP_READ | CL_MAP_WRITE);
  struct links l;
  choose_links(&l);
  cl_bool blocking = maybe_block();
  unsigned char *bytes = CREATE(clEnqueueMapBuffer, l.queue, buffer, blocking, flags, 64, size, l.count, l.list, l.event);
  if (!enqueued(&l, bytes == NULL)) return;
  settle();
  say_bytes(bytes, size);
  if (flags & CL_MAP_WRITE) bytes[below(size)]++;
  while (!ENQUEUE(clEnqueueUnmapMemObject, buffer, MOSTLY(bytes, pattern))) {
  }
}

static void set_bad_argument(cl_kernel kernel) {
  const cl_long value = 1;
  switch (below(4)) {
  case 0: CALL(clSetKernelArg, kernel, 9, sizeof value, (void *)16); break;
  case 1: CALL(clSetKernelArg, kernel, 1, ONE_OF(size_t, 1, 8, 1 << 30), &value); break;
  case 2: CALL(clSetKernelArg, kernel, 1, sizeof(cl_int), NULL); break;
  case 3: CALL(clSetKernelArg, kernel, 2, ONE_OF(size_t, 0, 32768), &value); break;
  }
}

/* The first argument has been set. PoCL compiles a kernel again for each local size, so there is only one. */
static void run(cl_kernel kernel, unsigned times) {
  const cl_int salt = below(1000);
  CALL(clSetKernelArg, kernel, 1, sizeof salt, &salt);
  CALL(clSetKernelArg, kernel, 2, 4 * sizeof(cl_int), NULL);
  while (times--) {
    const size_t global = MOSTLY(16, 15);
    const size_t local = MOSTLY(4, 1 << 30);
    ENQUEUE(clEnqueueNDRangeKernel, kernel, MOSTLY(1, ONE_OF(cl_uint, 0, 1 << 30)), NULL, &global, &local);
  }
}

/* A few runs are long enough to make the recorder poll, and to be sampled. */
void launch(void) {
  cl_kernel kernel = any(KERNEL);
  cl_mem buffer = any(BUFFER);
  if (one_in(4)) set_bad_argument(kernel);
  if (buffer && !CALL(clSetKernelArg, kernel, 0, sizeof buffer, &buffer)) run(kernel, one_in(64) ? 700 : 1 + below(3));
}

static void on_shared_memory_freed(cl_command_queue queue, cl_uint count, void **pointers, void *data) {
  struct callback *callback = data;
  (void)queue;
  callback->status = count;
  clSVMFree(context, pointers[0]);
  callback->runs++;
}

void share_memory(void) {
  void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, MOSTLY(256, 0), MOSTLY(0, 3));
  answered("clSVMAlloc", shared == NULL);
  if (!shared) return;
  while (!ENQUEUE(clEnqueueSVMMemFill, shared, pattern + below(256), MOSTLY(4, 3), 256)) {
  }
  cl_kernel kernel = any(KERNEL);
  if (!CALL(clSetKernelArgSVMPointer, kernel, 0, shared)) run(kernel, 1);
  ENQUEUE(clEnqueueSVMMemcpy, maybe_block(), MOSTLY(me->host, NULL), shared, 256);
  if (ENQUEUE(clEnqueueSVMMap, maybe_block(), CL_MAP_READ, shared, MOSTLY(256, 0)))
    while (!ENQUEUE(clEnqueueSVMUnmap, shared)) {
    }
  void *free_by = one_in(2) ? on_shared_memory_freed : NULL;
  struct callback *callback = next_callback(&me->prompt, "clSVMFree");
  bool queued = ENQUEUE(clEnqueueSVMFree, 1, &shared, free_by, callback);
  me->prompt.count += queued && free_by;
  settle();
  if (queued) return;
  clSVMFree(context, shared);
  answered("clSVMFree", 0);
}
