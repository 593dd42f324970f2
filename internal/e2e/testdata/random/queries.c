/* Moves that ask about objects, with room for the answer that may be too small or absent. */
#include "random.h"

enum { NO_SUCH_NAME = 0x7777 };

struct question {
  cl_uint name;
  size_t room, size;
  void *value;
  size_t *size_pointer;
  uint64_t words[BYTES / 8];
};

static void prepare(struct question *q, cl_uint name) {
  q->name = MOSTLY(name, NO_SUCH_NAME);
  q->room = ONE_OF(size_t, 0, 1, 4, 8, 16, BYTES, BYTES, BYTES);
  q->value = one_in(8) ? NULL : q->words;
  q->size = UNTOUCHED;
  q->size_pointer = one_in(4) ? NULL : &q->size;
  memset(q->words, UNTOUCHED, sizeof q->words);
}

/* A VALUE is printed whole. Of an answer that VARIES, such as a time or an address, only its presence is. */
enum answer { VALUE, VARIES };

static void say_answer(struct question *q, enum answer answer) {
  say(" for %x with room %zu: size %zu", q->name, q->value ? q->room : 0, q->size);
  bool first_word_was_set = q->words[0] != q->words[1];
  if (answer == VARIES) q->words[0] = first_word_was_set;
  say_bytes(q->words, sizeof q->words);
}

#define ASK(answer, asked, function, ...)                                 \
  do {                                                                    \
    struct question q;                                                    \
    prepare(&q, asked);                                                   \
    CALL(function, __VA_ARGS__, q.name, q.room, q.value, q.size_pointer); \
    say_answer(&q, answer);                                               \
  } while (0)

/* PoCL counts its own references too, and drops them some time after a wait has returned. */
static bool counts_are_stable(void) { return me->alone && !on_pocl; }

/* These calls take no lock and need no thread of the driver's, so they also work in a forked child. */
void ask_platform(void) {
  cl_uint count = UNTOUCHED;
  switch (below(4)) {
  case 0: ASK(VALUE, ONE_OF(cl_uint, CL_PLATFORM_NAME, CL_PLATFORM_VERSION), clGetPlatformInfo, platform); break;
  case 1: ASK(VALUE, CL_DEVICE_TYPE, clGetDeviceInfo, MOSTLY(device, NULL)); break;
  case 2: CALL(clFinish, NULL); break;
  case 3:
    CALL(clGetPlatformIDs, 0, NULL, MOSTLY(&count, NULL));
    say(" count %u", count);
  }
}

void ask_context(void) {
  ASK(VALUE, CL_CONTEXT_NUM_DEVICES, clGetContextInfo, MOSTLY(context, NULL));
  ASK(VARIES, CL_CONTEXT_DEVICES, clGetContextInfo, context);
  if (counts_are_stable()) ASK(VALUE, CL_CONTEXT_REFERENCE_COUNT, clGetContextInfo, context);
}

/* Intel's runtime sets errno when it copies an empty list, and the recorder's list is never empty, as
 * docs/troubleshooting.md says. It sets ERANGE, or EINVAL for the size alone. Both are printed as 0. */
static void ask_queue_list(cl_command_queue queue) {
  struct question q;
  prepare(&q, CL_QUEUE_PROPERTIES_ARRAY);
  errno = UNTOUCHED;
  cl_int status = clGetCommandQueueInfo(queue, q.name, q.room, q.value, q.size_pointer);
  if (!status && (errno == ERANGE || errno == EINVAL)) errno = 0;
  answered("clGetCommandQueueInfo", status);
  say_answer(&q, VALUE);
}

void ask_queue(cl_command_queue queue) {
  ASK(VALUE, CL_QUEUE_PROPERTIES, clGetCommandQueueInfo, queue);
  ASK(VARIES, ONE_OF(cl_uint, CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE), clGetCommandQueueInfo, queue);
  ask_queue_list(queue);
}

void ask_any_queue(void) {
  cl_command_queue queue = any(QUEUE);
  ask_queue(queue);
  if (!counts_are_stable()) return;
  settle();
  ASK(VALUE, CL_QUEUE_REFERENCE_COUNT, clGetCommandQueueInfo, queue);
}

void ask_memory(void) {
  cl_mem memory = any(ONE_OF(enum kind, BUFFER, IMAGE));
  ASK(VALUE, ONE_OF(cl_uint, CL_MEM_TYPE, CL_MEM_FLAGS, CL_MEM_SIZE, CL_MEM_OFFSET), clGetMemObjectInfo, memory);
  ASK(VALUE, ONE_OF(cl_uint, CL_IMAGE_FORMAT, CL_IMAGE_ELEMENT_SIZE, CL_IMAGE_WIDTH), clGetImageInfo, any(IMAGE));
  ASK(VALUE, ONE_OF(cl_uint, CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_FILTER_MODE), clGetSamplerInfo, any(SAMPLER));
  if (!counts_are_stable()) return;
  settle();
  ASK(VALUE, CL_MEM_REFERENCE_COUNT, clGetMemObjectInfo, memory);
}

void ask_kernel(void) {
  cl_kernel kernel = any(KERNEL);
  ASK(VALUE, ONE_OF(cl_uint, CL_KERNEL_FUNCTION_NAME, CL_KERNEL_NUM_ARGS), clGetKernelInfo, kernel);
  ASK(VALUE, CL_KERNEL_ARG_NAME, clGetKernelArgInfo, kernel, below(4));
  ASK(VALUE, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, clGetKernelWorkGroupInfo, kernel, device);
  ASK(VALUE, ONE_OF(cl_uint, CL_PROGRAM_SOURCE, CL_PROGRAM_KERNEL_NAMES), clGetProgramInfo, MOSTLY(program, NULL));
}

void ask_stamp(cl_event event) { ASK(VARIES, CL_PROFILING_COMMAND_QUEUED + below(5), clGetEventProfilingInfo, event); }

void ask_any_event(void) {
  cl_event event = any(EVENT);
  ASK(VALUE, CL_EVENT_COMMAND_TYPE, clGetEventInfo, event);
  open_gates();
  CALL(clWaitForEvents, 1, &event);
  ASK(VALUE, CL_EVENT_COMMAND_EXECUTION_STATUS, clGetEventInfo, event);
  ask_stamp(event);
  if (!counts_are_stable()) return;
  settle();
  ASK(VALUE, CL_EVENT_REFERENCE_COUNT, clGetEventInfo, event);
}
