/* scenes SCENE [ARGUMENT...]: one situation for each test that needs its own. */
#include "common.h"

#include <CL/cl_ext.h>
#include <CL/cl_icd.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

static struct world w;
static const size_t one = 1;
static sem_t signalled;
static const char *death;

static void die(void) {
  if (is(death, "kill")) raise(SIGKILL);
  if (is(death, "abort")) abort();
  if (is(death, "exec")) execlp("true", "true", NULL);
  _exit(3);
}

static void CL_CALLBACK die_in_callback(cl_event event, cl_int status, void *data) {
  (void)event, (void)status, (void)data;
  die();
}

/* Sees 10 launches finish in the given way, and dies at once. */
static void crash(const char *wait) {
  cl_event last;
  cl_int status = CL_QUEUED;
  tick(&w, 10, &last);
  CHECK(clFlush(w.queue));
  if (is(wait, "finish")) CHECK(clFinish(w.queue));
  if (is(wait, "event")) CHECK(clWaitForEvents(1, &last));
  if (is(wait, "read")) total(&w);
  while (is(wait, "poll") && status) CHECK(clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &status, NULL));
  if (is(wait, "other-queue")) {
    cl_command_queue other = MAKE(clCreateCommandQueue(w.context, w.device, 0, &made));
    CHECK(clEnqueueMarkerWithWaitList(other, 1, &last, NULL));
    CHECK(clFinish(other));
  }
  if (is(wait, "callback")) {
    CHECK(clSetEventCallback(last, CL_COMPLETE, die_in_callback, NULL));
    for (;;) pause();
  }
  die();
}

static cl_event gated_launch(cl_command_queue queue) {
  cl_event gate = MAKE(clCreateUserEvent(w.context, &made));
  CHECK(clEnqueueNDRangeKernel(queue, w.kernel, 1, NULL, &one, NULL, 1, &gate, NULL));
  return gate;
}

static void CL_CALLBACK on_built(cl_program program, void *data) {
  *(cl_kernel *)data = MAKE(clCreateKernel(program, "tick", &made));
  sem_post(&signalled);
}

static void CL_CALLBACK on_complete(cl_event event, cl_int status, void *data) {
  (void)status;
  CHECK(clSetUserEventStatus(data, CL_COMPLETE));
  clReleaseEvent(event); /* a tail call, so that the return address is the driver's */
}

static void callbacks(void) {
  const char *source = "kernel void tick(global int *total) { atomic_add(total, 100); }";
  cl_program program = MAKE(clCreateProgramWithSource(w.context, 1, &source, NULL, &made));
  CHECK(clBuildProgram(program, 0, NULL, "-DSECOND", on_built, &w.kernel));
  sem_wait(&signalled);
  CHECK(clSetKernelArg(w.kernel, 0, sizeof w.total, &w.total));

  cl_command_queue unordered =
      MAKE(clCreateCommandQueue(w.context, w.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &made));
  for (int i = 0; i < 200; i++) {
    cl_event event, gate = gated_launch(unordered);
    tick(&w, 1, &event);
    CHECK(clSetEventCallback(event, CL_COMPLETE, on_complete, gate));
    CHECK(clFlush(w.queue));
  }
  CHECK(clFinish(unordered));
  printf("total %d\n", total(&w));
}

static void CL_CALLBACK on_destroyed(cl_context context, void *data) {
  (void)context, (void)data;
  sem_post(&signalled);
}

/* Lets go of everything while a command is pending, and waits for the context to die. */
static void orphan(void) {
  cl_event gate = gated_launch(w.queue);
  CHECK(clSetContextDestructorCallback(w.context, on_destroyed, NULL));
  release(&w);
  CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK(clReleaseEvent(gate));
  sem_wait(&signalled);
}

/* Releases its queue while a command is pending, and watches the context's references fall, by the driver's table. */
static void released_queue(void) {
  cl_event gate = gated_launch(w.queue);
  cl_uint refs;
  CHECK(clRetainContext(w.context));
  release(&w);
  CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK(clReleaseEvent(gate));
  do CHECK((*(cl_icd_dispatch **)w.context)->clGetContextInfo(w.context, CL_CONTEXT_REFERENCE_COUNT, 4, &refs, NULL));
  while (refs > 1 && !usleep(1000));
  _exit(0);
}

static void linked(void) {
  const char *texts[] = {"#define STEP 5\n", "int step(void) { return 1; }",
                         "#include \"step.h\"\nkernel void far(global int *p) { *p = STEP; }", "kernel void broken("};
  const char *header_name = "step.h";
  cl_program parts[4];
  for (int i = 0; i < 4; i++) parts[i] = MAKE(clCreateProgramWithSource(w.context, 1, &texts[i], NULL, &made));
  CHECK(clCompileProgram(parts[2], 0, NULL, "-DFAR", 1, parts, &header_name, NULL, NULL));
  cl_program whole = MAKE(clLinkProgram(w.context, 0, NULL, NULL, 1, &parts[2], NULL, NULL, &made));
  CHECK(clCreateKernelsInProgram(whole, 1, &w.kernel, NULL));
  CHECK(clSetKernelArg(w.kernel, 0, sizeof w.total, &w.total));
  tick(&w, 1, NULL);
  printf("total %d, broken %d\n", total(&w), clBuildProgram(parts[3], 0, NULL, NULL, NULL, NULL));

  /* A source larger than a ring. */
  size_t size = 5 << 20;
  char *large = memset(calloc(size + 1, 1), ' ', size);
  MAKE(clCreateProgramWithSource(w.context, 1, (const char **)&large, NULL, &made));
}

/* Launches 1, 2, 4, ... times after each change, so that the count tells which were seen. */
static void conditional(void) {
  static char entry[] = "PTI_ENABLE_COLLECTION=1", *own[] = {"A=1", "PTI_ENABLE_COLLECTION=yes", NULL};
  const char *name = "PTI_ENABLE_COLLECTION";
  int times = 1;
#define AFTER(change) change, tick(&w, times, NULL), times *= 2
  AFTER((void)0);                        /* 1 off */
  AFTER(setenv(name, "1", 1));           /* 2 on */
  AFTER(setenv(name, "0", 1));           /* 4 off */
  AFTER(putenv(entry));                  /* 8 on */
  AFTER(entry[sizeof entry - 2] = '0');  /* 16 off */
  AFTER(setenv(name, "00", 1));          /* 32 on */
  AFTER(unsetenv(name));                 /* 64 off */
  char **saved = environ;
  AFTER(environ = own);                  /* 128 on */
  AFTER(own[1] = NULL);                  /* 256 off */
  AFTER(own[1] = "PTI_ENABLE_COLLECTION=1"); /* 512 on */
  AFTER(own[1] = "PTI_ENABLE_COLLECTION=");  /* 1024 off */
  environ = saved;
  CHECK(clFinish(w.queue));
}

#define EXTENSION(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(w.platform, #name))

static void usm(void) {
  char host[64] = {0};
  void *p = MAKE(EXTENSION(clSharedMemAllocINTEL)(w.context, w.device, NULL, 64, 0, &made));
  CHECK(EXTENSION(clEnqueueMemcpyINTEL)(w.queue, CL_FALSE, p, host, 64, 0, NULL, NULL));
  CHECK(EXTENSION(clSetKernelArgMemPointerINTEL)(w.kernel, 0, p));
  tick(&w, 3, NULL);
  CHECK(clFinish(w.queue));
  printf("total %d\n", *(int *)p);
  CHECK(EXTENSION(clMemBlockingFreeINTEL)(w.context, p));
}

static void command_buffer(void) {
  cl_command_buffer_khr buffer = MAKE(EXTENSION(clCreateCommandBufferKHR)(1, &w.queue, NULL, &made));
  CHECK(EXTENSION(clCommandNDRangeKernelKHR)(buffer, NULL, NULL, w.kernel, 1, NULL, &one, NULL, 0, NULL, NULL, NULL));
  CHECK(EXTENSION(clFinalizeCommandBufferKHR)(buffer));
  CHECK(EXTENSION(clEnqueueCommandBufferKHR)(0, NULL, buffer, 0, NULL, NULL));
  CHECK(clFinish(w.queue));
  printf("total %d\n", total(&w));
  CHECK(EXTENSION(clReleaseCommandBufferKHR)(buffer));
}

static void platforms(void) {
  cl_platform_id all[8];
  cl_uint n;
  CHECK(clGetPlatformIDs(8, all, &n));
  for (cl_uint i = 0; i < n; i++) {
    struct world on = world_on(all[i], 0);
    tick(&on, 3, NULL);
    printf("total %d\n", total(&on));
  }
}

static long resident_kib(void) {
  long pages = 0;
  FILE *statm = fopen("/proc/self/statm", "r");
  if (fscanf(statm, "%*d %ld", &pages) != 1) exit(99);
  fclose(statm);
  return pages * getpagesize() / 1024;
}

/* Never waits through OpenCL: it watches the kernel's own counter. Prints how much it grew in its last three quarters. */
static void never_wait(int rounds) {
  static volatile int done __attribute__((aligned(4096)));
  cl_mem shared = MAKE(clCreateBuffer(w.context, CL_MEM_USE_HOST_PTR, sizeof done, (void *)&done, &made));
  CHECK(clSetKernelArg(w.kernel, 0, sizeof shared, &shared));
  long before = 0;
  for (int round = 1; round <= rounds; round++) {
    tick(&w, 100, NULL);
    while (done < round * 100) usleep(50);
    if (round == rounds / 4) before = resident_kib();
  }
  printf("%ld\n", resident_kib() - before);
}

/* Makes calls, says so, waits for stdin to close, and makes far more than a ring holds. */
static void many_calls(void) {
  for (int half = 0; half < 2; half++) {
    for (int i = 0; i < 500000; i++) CHECK(clSetKernelArg(w.kernel, 0, sizeof w.total, &w.total));
    tick(&w, 1, NULL);
    printf("total %d\n", total(&w));
    fflush(stdout);
    while (getchar() != EOF) {
    }
  }
}

int main(int argc, char **argv) {
  const char *scene = argv[1];
  death = argv[argc - 1];
  sem_init(&signalled, 0, 0);
  if (is(scene, "platforms")) return platforms(), 0;
  w = world(0);
  if (is(scene, "crash")) crash(argv[2]);
  if (is(scene, "fault")) clEnqueueReadBuffer(w.queue, (cl_mem)8, CL_TRUE, 0, 4, &argc, 0, NULL, NULL);
  if (is(scene, "hang")) gated_launch(w.queue), clFinish(w.queue);
  if (is(scene, "pending")) gated_launch(w.queue), _exit(0);
  if (is(scene, "failed")) CHECK(clSetUserEventStatus(gated_launch(w.queue), -1));
  if (is(scene, "callbacks")) tick(&w, 1, NULL), callbacks();
  if (is(scene, "orphan")) orphan();
  if (is(scene, "released-queue")) released_queue();
  if (is(scene, "linked")) linked();
  if (is(scene, "conditional")) conditional();
  if (is(scene, "usm")) usm();
  if (is(scene, "command-buffer")) command_buffer();
  if (is(scene, "never-wait")) never_wait(atoi(argv[2]));
  if (is(scene, "launches")) tick(&w, atoi(argv[2]), NULL), total(&w);
  if (is(scene, "many-calls")) many_calls();
}
