/* quirks SCENE: programs that depend on what one real driver or another does. */
#include "common.h"

#include <CL/cl_icd.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>

static struct world w;
static const size_t one = 1;

/* Goes straight to the driver, as a function does that the recorder does not know. */
#define UNSEEN(name) (*(cl_icd_dispatch **)w.context)->name
/* Each argument must have its parameter's size. */
#define CALL(type, name, ...) \
  ((type(*)(void *, ...))clGetExtensionFunctionAddressForPlatform(w.platform, #name))(__VA_ARGS__)

static cl_command_queue new_queue(cl_command_queue_properties flags) {
  return MAKE(clCreateCommandQueue(w.context, w.device, flags, &made));
}

static cl_kernel kernel_of(const char *source, const char *options) {
  cl_program program = MAKE(clCreateProgramWithSource(w.context, 1, &source, NULL, &made));
  CHECK(clBuildProgram(program, 1, &w.device, options, NULL, NULL));
  cl_kernel kernel = MAKE(clCreateKernel(program, "k", &made));
  CHECK(clSetKernelArg(kernel, 0, sizeof w.total, &w.total));
  return kernel;
}

static void print_stamp_status(cl_event event) {
  cl_ulong stamp;
  printf("stamp: %d\n", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof stamp, &stamp, NULL));
}

static void print_properties(cl_command_queue queue) {
  cl_queue_properties flags, list[9] = {0};
  size_t size = 99, needed = 99;
  CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
  CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &size));
  cl_int exact = clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, size, list, NULL);
  cl_int small = clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 1, list + 8, &needed);
  printf("flags %lx, %zu bytes: %lx %lx %lx\n", flags, size, list[0], list[1], list[2]);
  printf("with room: %d, without: %d and %zu bytes\n", exact, small, needed);
}

/* ---- Forced profiling ---- */

static void properties(void) {
  const cl_queue_properties empty[] = {0}, plain[] = {CL_QUEUE_PROPERTIES, 0, 0}, *lists[] = {NULL, empty, plain};
  print_properties(w.queue);
  for (int i = 0; i < 3; i++)
    print_properties(MAKE(clCreateCommandQueueWithProperties(w.context, w.device, lists[i], &made)));
}

/* Prints only the start of a hint, since addresses may follow. */
static void CL_CALLBACK on_hint(const char *text, const void *details, size_t size, void *data) {
  (void)details, (void)size, (void)data;
  printf("%.*s\n", (int)strcspn(text, "0"), text);
}

static void hints(void) {
  const cl_context_properties all[] = {CL_CONTEXT_SHOW_DIAGNOSTICS_INTEL, 7, 0};
  w.context = MAKE(clCreateContext(all, 1, &w.device, on_hint, NULL, &made));
  new_queue(CL_QUEUE_PROFILING_ENABLE);
  MAKE(clCreateCommandQueueWithProperties(w.context, w.device, NULL, &made));
  w.queue = new_queue(0);
  w.total = MAKE(clCreateBuffer(w.context, 0, 4, NULL, &made));
  w.kernel = kernel_of("kernel void k(global int *out) { *out = 1; }", NULL);
  tick(&w, 1, NULL);
}

/* Each unseen event is likely to get the address of a seen one from the other kind of queue. */
static void unseen_events(void) {
  cl_command_queue queues[] = {w.queue, new_queue(CL_QUEUE_PROFILING_ENABLE)};
  for (int i = 0; i < 20; i++) {
    cl_event event;
    w.queue = queues[i % 2];
    tick(&w, 1, &event);
    CHECK(clFinish(w.queue));
    CHECK(clReleaseEvent(event));
    CHECK(UNSEEN(clEnqueueNDRangeKernel)(queues[!(i % 2)], w.kernel, 1, NULL, &one, NULL, 0, NULL, &event));
    CHECK(clWaitForEvents(1, &event));
    print_stamp_status(event);
    CHECK(clRetainEvent(event));
    print_stamp_status(event);
    CHECK(clReleaseEvent(event));
    CHECK(clReleaseEvent(event));
  }
}

static sem_t called_back;

static void CL_CALLBACK on_ended(cl_event event, cl_int status, void *data) {
  (void)status, (void)data;
  print_stamp_status(event);
  sem_post(&called_back);
}

/* A callback asks about an event that the program has released, like its queue. */
static void released_event(void) {
  cl_event gate = MAKE(clCreateUserEvent(w.context, &made)), event;
  CHECK(clEnqueueNDRangeKernel(w.queue, w.kernel, 1, NULL, &one, NULL, 1, &gate, &event));
  CHECK(clSetEventCallback(event, CL_COMPLETE, on_ended, NULL));
  CHECK(clReleaseEvent(event));
  CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK(clReleaseCommandQueue(w.queue));
  sem_wait(&called_back);
}

/* Gets a released queue back from an event, after many other objects have come and gone. */
static void released_queue(void) {
  cl_event event;
  w.queue = MAKE(clCreateCommandQueueWithProperties(w.context, w.device, NULL, &made));
  tick(&w, 1, &event);
  CHECK(clFinish(w.queue));
  CHECK(clReleaseCommandQueue(w.queue));
  new_queue(CL_QUEUE_PROFILING_ENABLE);
  for (int i = 0; i < 40000; i++) CHECK(clReleaseEvent(MAKE(clCreateUserEvent(w.context, &made))));
  CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof w.queue, &w.queue, NULL));
  CHECK(clRetainCommandQueue(w.queue));
  CHECK(clReleaseEvent(event));
  print_properties(w.queue);
  tick(&w, 1, &event);
  CHECK(clFinish(w.queue));
  print_stamp_status(event);
}

/* Each unseen object is likely to get the address of a seen one, once the heap has several free places of that size. */
static void unseen_objects(void) {
  enum { N = 20 };
  void *seen[3][N];
  cl_program other = program_of(&w, "kernel void tock(global int *total) {}");
  for (int i = 0; i < N; i++) {
    seen[0][i] = new_queue(0);
    seen[1][i] = MAKE(clCreateBuffer(w.context, 0, 1 << 20, NULL, &made));
    seen[2][i] = MAKE(clCreateKernel(other, "tock", &made));
  }
  for (int i = 0; i < N; i++) {
    CHECK(clReleaseCommandQueue(seen[0][i]));
    w.queue = MAKE(UNSEEN(clCreateCommandQueue)(w.context, w.device, CL_QUEUE_PROFILING_ENABLE, &made));
    CHECK(clReleaseMemObject(seen[1][i]));
    CHECK(clRetainMemObject(MAKE(UNSEEN(clCreateBuffer)(w.context, 0, 4, NULL, &made))));
    CHECK(clReleaseKernel(seen[2][i]));
    w.kernel = MAKE(UNSEEN(clCreateKernel)(w.program, "tick", &made));
    CHECK(clSetKernelArg(w.kernel, 0, sizeof w.total, &w.total));
    cl_event event;
    print_properties(w.queue);
    tick(&w, 1, &event);
    CHECK(clFinish(w.queue));
    print_stamp_status(event);
  }
}

/* ---- Numbers ---- */

static void child_kernel(void) {
  const cl_queue_properties on_device[] = {
      CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
  cl_event event;
  cl_ulong start, complete;
  w.queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
  MAKE(clCreateCommandQueueWithProperties(w.context, w.device, on_device, &made));
  w.kernel = kernel_of("kernel void k(global int *total) {"
                       "  enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1),"
                       "                 ^{ for (int i = 0; i < 100000; i++) atomic_inc(total); });"
                       "}",
                       "-cl-std=CL2.0");
  tick(&w, 1, &event);
  CHECK(total(&w) != 100000);
  CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
  CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_COMPLETE, sizeof complete, &complete, NULL));
  printf("%lu", complete - start);
}

static void two_mappings(void) {
  cl_mem buffer = MAKE(clCreateBuffer(w.context, 0, 4096, NULL, &made));
  void *large = MAKE(clEnqueueMapBuffer(w.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4096, 0, NULL, NULL, &made));
  void *small = MAKE(clEnqueueMapBuffer(w.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 16, 0, NULL, NULL, &made));
  CHECK(large != small);
  CHECK(clEnqueueUnmapMemObject(w.queue, buffer, small, 0, NULL, NULL));
  CHECK(clEnqueueUnmapMemObject(w.queue, buffer, large, 0, NULL, NULL));
  CHECK(clFinish(w.queue));
}

/* Prints the sub-group size that the kernel sees, with the driver's local size and then with its own. */
static void sub_groups(void) {
  const size_t global = 4096, local = 256, *locals[] = {NULL, &local};
  w.kernel = kernel_of("kernel void k(global int *size) { atomic_xchg(size, get_max_sub_group_size()); }",
                       "-cl-std=CL3.0");
  for (int i = 0; i < 2; i++) {
    CHECK(clEnqueueNDRangeKernel(w.queue, w.kernel, 1, NULL, &global, locals[i], 0, NULL, NULL));
    printf("%d ", total(&w));
  }
}

/* ---- Arguments ---- */

static void local_argument(void) {
  char *page = mmap(NULL, 2 * getpagesize(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(mprotect(page + getpagesize(), getpagesize(), PROT_NONE));
  w.kernel = kernel_of("kernel void k(global int *out, local int *scratch) { *scratch = 1; *out = *scratch; }", NULL);
  CHECK(clSetKernelArg(w.kernel, 1, 32768, page + getpagesize() - 4));
  tick(&w, 1, NULL);
  CHECK(clFinish(w.queue));
}

/* The second launch waits for the first, on another queue. The program dies as soon as it has seen the second end. */
static void event_over_wait_list(void) {
  cl_event event;
  tick(&w, 1, &event);
  CHECK(clFlush(w.queue));
  printf("{%p}", (void *)event);
  fflush(stdout);
  CHECK(clEnqueueNDRangeKernel(new_queue(0), w.kernel, 1, NULL, &one, NULL, 1, &event, &event));
  CHECK(clWaitForEvents(1, &event));
  _exit(0);
}

static void image(void) {
  const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
  const cl_image_desc desc = {
      .image_type = CL_MEM_OBJECT_IMAGE2D_ARRAY, .image_width = 16, .image_height = 8, .image_array_size = 3};
  MAKE(clCreateImage(w.context, 0, &format, &desc, NULL, &made));
}

static void counted_launch(void) {
  const size_t groups[] = {4, 3}, local[] = {8, 2};
  const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
  const cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 8};
  size_t suggested[2];
  cl_event event;
  CHECK(CALL(cl_int, clEnqueueNDCountKernelINTEL, w.queue, w.kernel, 2, NULL, groups, local, 0, NULL, &event));
  CHECK(clFinish(w.queue));
  print_stamp_status(event);
  CHECK(CALL(cl_int, clGetKernelSuggestedLocalWorkSizeINTEL, w.queue, w.kernel, 2, NULL, local, suggested));
  CHECK(CALL(cl_int, clGetKernelMaxConcurrentWorkGroupCountINTEL, w.queue, w.kernel, 2, groups, local, suggested));
  MAKE(CALL(cl_mem, clCreateImageWithPropertiesINTEL, w.context, NULL, 0L, &format, &desc, NULL, &made));
}

static void global_variable(void) {
  const char *source = "global int value; kernel void k(global int *out) { *out = value; }";
  int in = 42, out = 0;
  cl_program program;
  w.kernel = kernel_of(source, "-cl-std=CL2.0");
  CHECK(clGetKernelInfo(w.kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
  CHECK(CALL(cl_int, clEnqueueWriteGlobalVariableINTEL, w.queue, program, "value", CL_TRUE, sizeof in, 0L, &in,
             0, NULL, NULL));
  CHECK(CALL(cl_int, clEnqueueReadGlobalVariableINTEL, w.queue, program, "value", CL_TRUE, sizeof out, 0L, &out,
             0, NULL, NULL));
  printf("%d\n", out);
}

static void device_address(void) {
  enum { PRIVATE_ADDRESS = 0x5000, DEVICE_ADDRESS = 0x5001 }; /* of cl_ext_buffer_device_address */
  const cl_mem_properties list[] = {PRIVATE_ADDRESS, CL_TRUE, 0};
  cl_ulong address;
  int zero = 0;
  w.total = MAKE(clCreateBufferWithProperties(w.context, list, CL_MEM_COPY_HOST_PTR, sizeof zero, &zero, &made));
  CHECK(clGetMemObjectInfo(w.total, DEVICE_ADDRESS, sizeof address, &address, NULL));
  CHECK(CALL(cl_int, clSetKernelArgDevicePointerEXT, w.kernel, 0, address));
  tick(&w, 1, NULL);
  printf("%d\n", total(&w));
}

/* ---- Cost ---- */

static volatile long steps;

static void on_step(int signal) { steps += signal == SIGTRAP; }

/* With the trap flag set, x86 raises SIGTRAP after each instruction. The stack pointer first clears the red zone. */
static void toggle_stepping(void) {
#if defined(__x86_64__)
  __asm__ volatile("sub $128, %%rsp; pushf; xorq $0x100, (%%rsp); popf; add $128, %%rsp" : : : "memory", "cc");
#endif
}

/* Returns the fewest instructions that the release of a buffer takes. */
static long release_cost(void) {
  long fewest = 0;
  signal(SIGTRAP, on_step);
  for (int i = 0; i < 3; i++) {
    cl_mem buffer = MAKE(clCreateBuffer(w.context, 0, 64, NULL, &made));
    steps = 0;
    toggle_stepping();
    clReleaseMemObject(buffer);
    toggle_stepping();
    if (!fewest || steps < fewest) fewest = steps;
  }
  return fewest;
}

/* Prints that cost at first, beside many idle queues, and after their release. */
static void many_queues(void) {
  static cl_command_queue queues[1000];
  printf("%ld ", release_cost());
  for (int i = 0; i < 1000; i++) {
    w.queue = queues[i] = new_queue(0);
    tick(&w, 1, NULL);
    CHECK(clFinish(w.queue));
  }
  printf("%ld ", release_cost());
  for (int i = 0; i < 1000; i++) CHECK(clReleaseCommandQueue(queues[i]));
  printf("%ld", release_cost());
}

int main(int argc, char **argv) {
#define SCENE(name) if (is(argv[argc - 1], #name)) return name(), 0
  sem_init(&called_back, 0, 0);
  w = world(0);
  SCENE(properties);
  SCENE(hints);
  SCENE(unseen_events);
  SCENE(released_event);
  SCENE(released_queue);
  SCENE(unseen_objects);
  SCENE(child_kernel);
  SCENE(two_mappings);
  SCENE(sub_groups);
  SCENE(local_argument);
  SCENE(event_over_wait_list);
  SCENE(image);
  SCENE(counted_launch);
  SCENE(global_variable);
  SCENE(device_address);
  SCENE(many_queues);
  return 99;
}
