/* Moves that keep a command pending behind a gate of their own, while the recorder holds its event. */
#include "random.h"

static void say_event(cl_event event, cl_event_info name) {
  cl_int value = UNTOUCHED;
  CALL(clGetEventInfo, event, name, sizeof value, &value, NULL);
  say(" %x is %d", name, value);
}

/* Looks at a command that a gate holds back, and then opens the gate or fails it. The queue and the
 * buffer are new, since drivers differ in what else a failure spreads to. */
void hold_back(void) {
  cl_command_queue queue = new_queue(context);
  if (!queue) return;
  cl_mem buffer = CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, BYTES, pattern);
  cl_event gate = CREATE(clCreateUserEvent, context);
  cl_event event = NULL;
  cl_event *wanted = one_in(4) ? NULL : &event;
  CALL(clEnqueueFillBuffer, queue, buffer, pattern, 4, 0, 64, 1, &gate, wanted);
  say_event(event, CL_EVENT_REFERENCE_COUNT);
  say_event(gate, CL_EVENT_REFERENCE_COUNT);
  ask_stamp(event);
  ask_stamp(gate);

  cl_int outcome = ONE_OF(cl_int, CL_COMPLETE, -42);
  CALL(clSetUserEventStatus, gate, outcome);
  CALL(clSetUserEventStatus, gate, CL_COMPLETE);
  CALL(clWaitForEvents, 1, &event);
  CALL(clFinish, queue);
  say_event(event, CL_EVENT_COMMAND_EXECUTION_STATUS);
  ask_stamp(event);
  drop(EVENT, event);
  drop(EVENT, gate);
  drop(BUFFER, buffer);
  drop(QUEUE, queue);
}

static cl_context new_context(void) {
  const cl_context_properties list[] = {MOSTLY(CL_CONTEXT_PLATFORM, 0x7777), (cl_context_properties)platform, 0};
  if (one_in(2)) return CREATE(clCreateContext, list, MOSTLY(1, 0), &device, NULL, NULL);
  return CREATE(clCreateContextFromType, list, CL_DEVICE_TYPE_ALL, NULL, NULL);
}

static void on_context_freed(cl_context freed, void *data) {
  struct callback *callback = data;
  callback->status = freed == NULL;
  callback->runs++;
}

/* Releases a context and all in it while a gate holds its commands back. No call follows that
 * would let the recorder tidy up, so a destructor that runs shows that the recorder holds nothing. */
void abandon_context(void) {
  settle();
  cl_context own = new_context();
  if (!own) return;
  struct callback *callback = next_callback(&me->prompt, "freed");
  if (one_in(2)) me->prompt.count += !CALL(clSetContextDestructorCallback, own, on_context_freed, callback);
  cl_command_queue queue = new_queue(own);
  cl_mem buffer = CREATE(clCreateBuffer, own, 0, BYTES, NULL);
  cl_event gate = CREATE(clCreateUserEvent, own);
  cl_event foreign = any(EVENT);
  /* Only PoCL survives a wait list that it has refused, such as one with an event of another context. */
  if (foreign && on_pocl) CALL(clEnqueueFillBuffer, queue, buffer, pattern, 4, 0, BYTES, 1, &foreign, NULL);
  CALL(clEnqueueFillBuffer, queue, buffer, pattern, 4, 0, BYTES, 1, &gate, NULL);
  drop(BUFFER, buffer);
  CALL(clEnqueueMarkerWithWaitList, queue, 0, NULL, NULL);
  drop(QUEUE, queue);
  CALL(clReleaseContext, own);
  CALL(clSetUserEventStatus, gate, CL_COMPLETE);
  drop(EVENT, gate);
  await_callbacks(&me->prompt);
}

/* The same for a buffer, whose queue lives on. */
void abandon_buffer(void) {
  settle();
  cl_mem buffer = CREATE(clCreateBuffer, context, 0, BYTES, NULL);
  cl_event gate = CREATE(clCreateUserEvent, context);
  watch_memory(buffer, &me->prompt);
  CALL(clEnqueueFillBuffer, me->queue, buffer, pattern, 4, 0, BYTES, 1, &gate, NULL);
  CALL(clEnqueueBarrierWithWaitList, me->queue, 0, NULL, NULL);
  CALL(clFlush, me->queue);
  drop(BUFFER, buffer);
  CALL(clSetUserEventStatus, gate, CL_COMPLETE);
  drop(EVENT, gate);
  await_callbacks(&me->prompt);
}
