/* The OpenCL adapter: the hooks that opencl.api names, and what they share.
 * The shim builds without vendor headers, so the constants that it needs are here. */
#pragma once
#include "shim.h"

enum {
  CL_COMPLETE = 0,
  CL_PROFILING_INFO_NOT_AVAILABLE = -7,
  CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST = -14,
  CL_BUILD_PROGRAM_FAILURE = -11,
  CL_COMPILE_PROGRAM_FAILURE = -15,
  CL_LINK_PROGRAM_FAILURE = -17,
  CL_INVALID_VALUE = -30,
  CL_PLATFORM_NOT_FOUND_KHR = -1001,
  CL_BUILD_NONE = -1,
  CL_BUILD_ERROR = -2,

  CL_DEVICE_TYPE_CPU = 1 << 1,
  CL_DEVICE_TYPE_GPU = 1 << 2,
  CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1 << 0,
  CL_QUEUE_PROFILING_ENABLE = 1 << 1,
  CL_QUEUE_ON_DEVICE = 1 << 2,

  CL_PLATFORM_NAME = 0x0902,
  CL_DEVICE_TYPE = 0x1000,
  CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
  CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
  CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
  CL_DEVICE_PROFILING_TIMER_RESOLUTION = 0x1025,
  CL_DEVICE_NAME = 0x102B,
  CL_DEVICE_VENDOR = 0x102C,
  CL_DRIVER_VERSION = 0x102D,
  CL_DEVICE_VERSION = 0x102F,
  CL_DEVICE_EXTENSIONS = 0x1030,
  CL_DEVICE_PLATFORM = 0x1031,
  CL_DEVICE_MAX_NUM_SUB_GROUPS = 0x105C,
  CL_CONTEXT_REFERENCE_COUNT = 0x1080,
  CL_CONTEXT_DEVICES = 0x1081,
  CL_QUEUE_DEVICE = 0x1091,
  CL_QUEUE_REFERENCE_COUNT = 0x1092,
  CL_QUEUE_PROPERTIES = 0x1093,
  CL_QUEUE_PROPERTIES_ARRAY = 0x1098,
  CL_MEM_SIZE = 0x1102,
  CL_MEM_REFERENCE_COUNT = 0x1105,
  CL_MEM_ASSOCIATED_MEMOBJECT = 0x1107,
  CL_IMAGE_ELEMENT_SIZE = 0x1111,
  CL_PROGRAM_DEVICES = 0x1163,
  CL_PROGRAM_BUILD_STATUS = 0x1181,
  CL_PROGRAM_BUILD_LOG = 0x1183,
  CL_KERNEL_FUNCTION_NAME = 0x1190,
  CL_KERNEL_PROGRAM = 0x1194,
  CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE = 0x11B3,
  CL_EVENT_REFERENCE_COUNT = 0x11D2,
  CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
  CL_PROFILING_COMMAND_QUEUED = 0x1280,
  CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE = 0x2033,
  CL_DEVICE_WARP_SIZE_NV = 0x4003,
  CL_DEVICE_WAVEFRONT_WIDTH_AMD = 0x4043,
};

/* What a call returns when the process has no library with that function. */
#define OPENCL_MISSING CL_PLATFORM_NOT_FOUND_KHR

/* ---- cl_devices.c ---- */

typedef int32_t info_fn(void *, uint32_t, size_t, void *, void *);
/* Returns a query's answer with a 0 after it, to be freed, or NULL. */
void *query(info_fn *get, void *handle, uint32_t name, size_t *size);
/* Returns an answer of at most 8 bytes, or 0. */
uint64_t query_value(info_fn *get, void *handle, uint32_t name, size_t size);
#define QUERY_HANDLE(get, handle, name) ((void *)(uintptr_t)query_value(get, handle, name, sizeof(void *)))

struct object *device_object(struct call *c, void *device);
uint64_t simd_width(struct call *c, struct object *device, void *kernel, uint32_t dims, const size_t *local);
void devices_listed(struct call *c, void *platform, uint64_t type, uint32_t room, void **devices, uint32_t *count);
void devices_split(struct call *c, void *parent, void *properties, uint32_t room, void **devices, uint32_t *count);
void context_created(struct call *c, void *context);
void wrap_extension(struct call *c, void *platform, const char *name, void **address);

/* ---- cl_queues.c ---- */

struct queue {
  struct library *lib;
  struct object *device;
  uint32_t id;
  bool profiling, hidden, out_of_order;
  bool follows_others;            /* a command here has waited for another queue's */
  uint64_t asked[MAX_LIST_WORDS]; /* the program's own list of properties */
  size_t asked_words;
  bool list_changed;

  /* Enqueuing threads push onto incoming. The lock's holder moves that to the end of the list. */
  struct pending *incoming;
  uint64_t count, next_poll;
  struct lock lock;
  struct pending *first, **last, *inherited[2];
  struct pending **unheeded; /* from here on, the driver has not been asked to call back */
  uint64_t next_sweep, waits;
  struct queue *next;
};
extern struct queue *queues;

INLINE struct queue *queue_of(const struct object *o) {
  return o && (o->type == TYPE_QUEUE || o->type == TYPE_EVENT || o->type == TYPE_COMMANDS) ? o->owner : NULL;
}

struct queue *adopt_queue(struct call *c, void *handle);
void *create_queue(struct call *c, clCreateCommandQueue_fn *real, void *context, void *device, uint64_t flags,
                   void *status);
void *create_queue_with_list(struct call *c, clCreateCommandQueueWithProperties_fn *real, void *context,
                             void *device, void *list, void *status);
void queue_created(struct call *c, void *handle, void *device);
int32_t get_queue_info(struct call *c, info_fn *real, void *queue, uint32_t name, size_t room, void *value,
                       size_t *size);
int32_t set_queue_property(struct call *c, clSetCommandQueueProperty_fn *real, void *queue, uint64_t flags,
                           uint32_t enable, uint64_t *old);
int32_t get_profiling_info(struct call *c, info_fn *real, void *event, uint32_t name, size_t room, void *value,
                           size_t *size);

/* ---- cl_commands.c ---- */

struct enqueue {
  struct command command; /* its ID is 0 if it is not recorded */
  bool timed;
  void *own_event;
};

/* Returns the event argument to give the driver. */
void **opencl_enqueuing(struct call *c, struct enqueue *e, void **event, bool may_add_event);
void opencl_enqueued(struct call *c, struct enqueue *e, void **event, uint32_t waits, void **wait_list);
/* Makes sure that the queue of an accepted command is known. */
void queue_used(struct call *c, void *handle);
void launch_shape(struct call *c, struct command *command, void *kernel, uint32_t dims, const size_t *global,
                  const size_t *local);
void task_shape(struct call *c, struct command *command, void *kernel);
void command_buffer_created(struct call *c, void *buffer, void **queue_list);
void command_buffer_enqueued(struct call *c, uint32_t count, void **queue_list);

/* ---- cl_memory.c ---- */

uint64_t volume(const size_t *region);
uint64_t image_bytes(struct call *c, void *image, const size_t *region);
uint64_t owned_size(struct call *c, void *image);
uint64_t mapped(void *address, uint64_t size);
uint64_t mapped_size(void *address);
uint64_t total_size(struct call *c, uint32_t count, void **objects, const size_t *sizes);
void svm_free_enqueued(struct call *c, uint32_t count, void **pointers, void *callback);

/* ---- cl_collect.c ---- */

void prepare_queue(struct queue *q);
/* Takes over one reference to the event. o is its entry, if the program has it too. */
bool watch(struct queue *q, uint64_t command, void *event, struct object *o);
void poll_if_due(struct queue *q);
void opencl_waited(struct call *c);
void collect_event(void *event);
void collect_everywhere(struct call *c);
void queue_finished(struct call *c);
void memory_watched(struct call *c);
void memory_released(struct call *c);
void context_watched(struct call *c);
void queue_released(struct call *c);
void events_awaited(struct call *c, uint32_t count, void **events);
void event_queried(struct call *c, uint32_t name, void *value);
void stamp_queried(struct call *c);

/* The events that we hold refer to their queue, context and buffers. */
INLINE void collect_before_count(struct call *c, uint32_t name) {
  if (name == CL_CONTEXT_REFERENCE_COUNT || name == CL_QUEUE_REFERENCE_COUNT || name == CL_MEM_REFERENCE_COUNT ||
      name == CL_EVENT_REFERENCE_COUNT)
    collect_everywhere(c);
}

/* ---- cl_programs.c ---- */

void program_from_source(struct call *c, void *program, uint32_t count, const char **strings, const size_t *lengths);
void program_from_binary(struct call *c, void *program, const size_t *lengths, const void **binaries);
void program_from_names(struct call *c, void *program, const char *names);
void program_from_il(struct call *c, void *program, const void *il, size_t length);
void build_begins(struct call *c, const char *options, uint32_t count, void **inputs, const char **names,
                  void **callback, void **data);
void build_returned(struct call *c, void *program);
void kernel_created(struct call *c, void *kernel);
void kernels_created(struct call *c, void *program, void **kernels, uint32_t *count);

/* ---- cl_callbacks.c ---- */

void wrap_context_notify(struct call *c, void **callback, void **data);
void wrap_destructor(struct call *c, void **callback, void **data);
void wrap_event_callback(struct call *c, void **callback, void **data);
void wrap_svm_free(struct call *c, void **callback, void **data);
void callback_registered(struct call *c);
