/* Moves that make, retain and release objects. */
#include "random.h"

/* Returns one of the player's objects, or NULL from an empty slot. */
void *any(enum kind kind) { return me->objects[kind][below(SLOTS)]; }

void drop(enum kind kind, void *object) {
  if (kind == QUEUE) CALL(clReleaseCommandQueue, object);
  if (kind == BUFFER || kind == IMAGE) CALL(clReleaseMemObject, object);
  if (kind == SAMPLER) CALL(clReleaseSampler, object);
  if (kind == KERNEL) CALL(clReleaseKernel, object);
  if (kind == EVENT) CALL(clReleaseEvent, object);
}

/* Puts an object in an empty slot, or else in place of another. */
void keep(enum kind kind, void *object) {
  if (!object) return;
  void **slot = &me->objects[kind][below(SLOTS)];
  for (int i = 0; i < SLOTS; i++)
    if (!me->objects[kind][i]) slot = &me->objects[kind][i];
  if (*slot) drop(kind, *slot);
  *slot = object;
}

void release_one(void) {
  enum kind kind = below(KINDS);
  void **slot = &me->objects[kind][below(SLOTS)];
  drop(kind, *slot);
  *slot = NULL;
}

void retain_and_release(void) {
  enum kind kind = below(KINDS);
  void *object = any(kind);
  if (kind == QUEUE) CALL(clRetainCommandQueue, object);
  if (kind == BUFFER || kind == IMAGE) CALL(clRetainMemObject, object);
  if (kind == SAMPLER) CALL(clRetainSampler, object);
  if (kind == KERNEL) CALL(clRetainKernel, object);
  if (kind == EVENT) CALL(clRetainEvent, object);
  keep(kind, object);
}

static cl_command_queue create_queue(cl_context in, cl_command_queue_properties order) {
  cl_command_queue_properties profiling = ONE_OF(int, 0, 0, CL_QUEUE_PROFILING_ENABLE);
  /* PoCL exits when it is asked for a queue on the device. */
  cl_command_queue_properties flags = MOSTLY(order | profiling, on_pocl ? 1 << 20 : CL_QUEUE_ON_DEVICE);
  cl_device_id on = MOSTLY(device, NULL);
  if (one_in(3)) return CREATE(clCreateCommandQueue, in, on, flags);

  const cl_queue_properties lists[][5] = {
      {0},
      {0x7777, 1, 0},
      {CL_QUEUE_SIZE, 4096, CL_QUEUE_PROPERTIES, flags, 0},
      {CL_QUEUE_PROPERTIES, flags, CL_QUEUE_PROPERTIES, profiling, 0},
  };
  const cl_queue_properties usual[] = {CL_QUEUE_PROPERTIES, flags, 0};
  const cl_queue_properties *list = ONE_OF(const cl_queue_properties *, NULL, lists[below(COUNT(lists))], usual, usual);
  return CREATE(clCreateCommandQueueWithProperties, in, on, list);
}

/* Commands on an out-of-order queue now and then crash or hang Intel's runtime, so there it is only asked about. */
cl_command_queue new_queue(cl_context in) {
  bool out_of_order = one_in(3);
  cl_command_queue queue = create_queue(in, out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
  ask_queue(queue);
  if (on_pocl || !out_of_order) return queue;
  drop(QUEUE, queue);
  return NULL;
}

void make_queue(void) { keep(QUEUE, new_queue(MOSTLY(context, NULL))); }

static void on_memory_freed(cl_mem memory, void *data) {
  struct callback *callback = data;
  callback->status = memory == NULL;
  callback->runs++;
}

void watch_memory(cl_mem memory, struct callbacks *all) {
  struct callback *callback = next_callback(all, "freed");
  all->count += !CALL(clSetMemObjectDestructorCallback, memory, MOSTLY(on_memory_freed, NULL), callback);
}

static void keep_memory(enum kind kind, cl_mem memory) {
  if (one_in(8)) watch_memory(memory, &me->destructors);
  keep(kind, memory);
}

void make_buffer(void) {
  cl_mem_flags extra = ONE_OF(cl_mem_flags, 0, 0, CL_MEM_READ_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_HOST_READ_ONLY);
  cl_mem_flags flags = CL_MEM_COPY_HOST_PTR | MOSTLY(extra, CL_MEM_USE_HOST_PTR);
  size_t size = MOSTLY(ONE_OF(size_t, BYTES / 2, BYTES), ONE_OF(size_t, 0, SIZE_MAX / 2));
  cl_context in = MOSTLY(context, ONE_OF(cl_context, NULL, other_context));
  void *from = MOSTLY(pattern, NULL);
  if (one_in(4))
    keep_memory(BUFFER, CREATE(clCreateBufferWithProperties, in, NULL, flags, size, from));
  else
    keep_memory(BUFFER, CREATE(clCreateBuffer, in, flags, size, from));
}

void make_sub_buffer(void) {
  cl_buffer_region region = {MOSTLY(128 * below(3), 3), MOSTLY(256, 2 * BYTES)};
  cl_buffer_create_type type = MOSTLY(CL_BUFFER_CREATE_TYPE_REGION, 0x7777);
  keep_memory(BUFFER, CREATE(clCreateSubBuffer, any(BUFFER), 0, type, MOSTLY(&region, NULL)));
}

void make_image(void) {
  cl_image_format format = {MOSTLY(CL_RGBA, 0x7777), CL_UNSIGNED_INT8};
  cl_image_desc shape = {.image_type = MOSTLY(CL_MEM_OBJECT_IMAGE2D, 0x7777), .image_width = 16, .image_height = 16};
  cl_mem_flags flags = CL_MEM_COPY_HOST_PTR;
  if (one_in(4))
    keep_memory(IMAGE, CREATE(clCreateImage2D, context, flags, &format, 16, 16, 0, MOSTLY(pattern, NULL)));
  else
    keep_memory(IMAGE, CREATE(clCreateImage, context, flags, MOSTLY(&format, NULL), MOSTLY(&shape, NULL), pattern));
}

void make_sampler(void) {
  cl_filter_mode filter = MOSTLY(CL_FILTER_NEAREST, 0x7777);
  keep(SAMPLER, CREATE(clCreateSampler, MOSTLY(context, NULL), below(2), CL_ADDRESS_CLAMP, filter));
}

void make_kernel(void) {
  if (one_in(4)) {
    cl_kernel kernel = NULL;
    cl_uint count = UNTOUCHED;
    CALL(clCreateKernelsInProgram, program, MOSTLY(1, 0), &kernel, one_in(2) ? &count : NULL);
    say(" count %u", count);
    keep(KERNEL, kernel);
    return;
  }
  const char *name = MOSTLY("stir", ONE_OF(const char *, "absent", NULL));
  cl_kernel kernel = CREATE(clCreateKernel, MOSTLY(program, NULL), name);
  if (one_in(4)) keep(KERNEL, CREATE(clCloneKernel, kernel));
  keep(KERNEL, kernel);
}

static void on_built(cl_program built, void *data) {
  struct callback *callback = data;
  cl_uint devices;
  callback->answer = clGetProgramInfo(built, CL_PROGRAM_NUM_DEVICES, sizeof devices, &devices, NULL);
  callback->runs++;
}

void make_program(void) {
  const char *source = ONE_OF(const char *, "kernel void idle() {}", "kernel void idle() {}", "kernel void broken(");
  cl_program fresh = CREATE(clCreateProgramWithSource, context, MOSTLY(1, 0), &source, NULL);
  const char *options = MOSTLY(ONE_OF(const char *, NULL, "-DUNUSED"), "-no-such-option");
  if (fresh && one_in(2)) {
    CALL(clBuildProgram, fresh, 0, NULL, NULL, on_built, next_callback(&me->prompt, "clGetProgramInfo"));
    me->prompt.count++;
    settle();
  } else if (one_in(2)) {
    CALL(clBuildProgram, fresh, 1, MOSTLY(&device, NULL), options, NULL, NULL);
  } else if (!CALL(clCompileProgram, fresh, 0, NULL, options, 0, NULL, NULL, NULL, NULL)) {
    cl_program linked = CREATE(clLinkProgram, context, 0, NULL, NULL, MOSTLY(1, 0), &fresh, NULL, NULL);
    CALL(clReleaseProgram, linked);
  }
  cl_build_status status = UNTOUCHED;
  CALL(clGetProgramBuildInfo, fresh, device, CL_PROGRAM_BUILD_STATUS, sizeof status, &status, NULL);
  say(" build status %d", status);
  drop(KERNEL, CREATE(clCreateKernel, fresh, "idle"));
  CALL(clReleaseProgram, fresh);
}

/* The player may have released the event by now, so the call that this makes is about something else. */
static void on_event(cl_event event, cl_int status, void *data) {
  struct callback *callback = data;
  cl_uint platforms;
  (void)event;
  callback->status = status;
  callback->answer = clGetPlatformIDs(0, NULL, &platforms);
  callback->runs++;
}

/* The player has retained the event for this callback. */
static void release_on_event(cl_event event, cl_int status, void *data) {
  struct callback *callback = data;
  callback->status = status;
  callback->answer = clReleaseEvent(event);
  callback->runs++;
}

void watch_event(void) {
  cl_event event = any(EVENT);
  if (one_in(2)) {
    struct callback *callback = next_callback(&me->prompt, "clGetPlatformIDs");
    me->prompt.count += !CALL(clSetEventCallback, event, MOSTLY(CL_COMPLETE, 0x7777), MOSTLY(on_event, NULL), callback);
  } else if (!CALL(clRetainEvent, event)) {
    struct callback *callback = next_callback(&me->prompt, "clReleaseEvent");
    me->prompt.count += !CALL(clSetEventCallback, event, CL_COMPLETE, release_on_event, callback);
  }
}
