/* One small program for each rule of ptian explain, with the fault or without it:
 *
 *   faults RULE faulty|fixed
 *
 * Both versions compute the same. Each prints the nanoseconds that its work took.
 */
#define CL_TARGET_OPENCL_VERSION 120
#define _GNU_SOURCE
#include <CL/cl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define OK(call) check(call, #call)

enum { SMALL = 64, LARGE = 1 << 21 };

static const char *source =
    "kernel void add(global const float *in, global float *out, int times) {\n"
    "  size_t i = get_global_id(0);\n"
    "  float x = out[i];\n"
    "  for (int t = 0; t < times; t++) x = x * 0.5f + in[i];\n"
    "  out[i] = x;\n"
    "}\n"
    "kernel void twice(global const float *in, global float *out, int unused) {\n"
    "  out[get_global_id(0)] = 2 * in[get_global_id(0)];\n"
    "}\n";

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel add, twice;
static cl_mem in, out;
static float host[LARGE];

static void check(cl_int status, const char *what) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "%s: error %d\n", what, status);
  exit(1);
}

static long long now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static cl_program build(const char *text, cl_int expected) {
  cl_int status;
  cl_program p = clCreateProgramWithSource(context, 1, &text, NULL, &status);
  OK(status);
  OK(clBuildProgram(p, 1, &device, "", NULL, NULL) - expected);
  return p;
}

static cl_mem buffer(size_t items) {
  cl_int status;
  cl_mem m = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, items * sizeof(float), host, &status);
  OK(status);
  return m;
}

static void launch(cl_kernel k, cl_mem to, size_t items, size_t group, int times) {
  OK(clSetKernelArg(k, 0, sizeof in, &in));
  OK(clSetKernelArg(k, 1, sizeof to, &to));
  OK(clSetKernelArg(k, 2, sizeof times, &times));
  OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, &items, &group, 0, NULL, NULL));
}

static void upload(cl_mem to, size_t first, size_t items) {
  OK(clEnqueueWriteBuffer(queue, to, CL_TRUE, first * sizeof(float), items * sizeof(float), host + first, 0, NULL, NULL));
}

static void repeated_build(bool faulty) {
  for (int i = 0; i < 8; i++) {
    if (faulty) OK(clReleaseProgram(build(source, CL_SUCCESS)));
    launch(add, out, LARGE, SMALL, 1);
    OK(clFlush(queue));
  }
}

/* The host takes some microseconds to prepare each launch, as an interpreter would. */
static void launch_bound(bool faulty) {
  const int steps = 10000;
  for (int i = 0; i < (faulty ? steps : 1); i++) {
    for (long long ready = now() + 10000; now() < ready;) continue;
    launch(add, out, SMALL, SMALL, faulty ? 1 : steps);
    OK(clFlush(queue));
  }
}

/* The host sleeps as if it read its next input, for longer than a kernel runs even on a shared core. */
static void sync_every_launch(bool faulty) {
  for (int i = 0; i < 20; i++) {
    launch(add, out, SMALL, SMALL, 80000);
    OK(faulty ? clFinish(queue) : clFlush(queue));
    nanosleep(&(struct timespec){.tv_nsec = 30000000}, NULL);
  }
}

static void small_transfers(bool faulty) {
  const size_t all = 5000 * SMALL, piece = faulty ? SMALL : all;
  for (size_t first = 0; first < all; first += piece) upload(in, first, piece);
  launch(twice, out, all, SMALL, 0);
}

static void repeated_upload(bool faulty) {
  for (int i = 0; i < 60; i++) {
    if (faulty || i == 0) upload(in, 0, LARGE);
    launch(twice, out, LARGE, SMALL, 0);
  }
}

/* The kernel changes what is uploaded, so each upload resets it. */
static void needed_upload(bool faulty) {
  (void)faulty;
  for (int i = 0; i < 60; i++) {
    upload(out, 0, LARGE);
    launch(twice, out, LARGE, SMALL, 0);
  }
}

static void allocation_churn(bool faulty) {
  for (int i = 0; i < 60; i++) {
    cl_mem scratch = faulty ? buffer(LARGE) : out;
    launch(twice, scratch, LARGE, SMALL, 0);
    OK(clEnqueueReadBuffer(queue, scratch, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
    if (faulty) OK(clReleaseMemObject(scratch));
  }
}

static void poor_local_size(bool faulty) {
  for (int i = 0; i < 20; i++) launch(twice, out, LARGE, faulty ? 1 : SMALL, 0);
}

/* The fault is an empty kernel cache, and so is not the program's to choose. */
static void first_launch(bool faulty) {
  (void)faulty;
  for (int i = 0; i < 8; i++) launch(twice, out, LARGE, 2 * SMALL, 0);
}

static void api_errors(bool faulty) {
  launch(twice, out, LARGE, SMALL, 0);
  if (!faulty) return;
  OK(clSetKernelArg(twice, 7, sizeof in, &in) - CL_INVALID_ARG_INDEX);
  OK(clReleaseProgram(build("kernel void broken(void) { undeclared = 1; }", CL_BUILD_PROGRAM_FAILURE)));
}

static void leaks(bool faulty) {
  cl_mem results[3];
  for (int i = 0; i < 3; i++) launch(twice, results[i] = buffer(SMALL), SMALL, SMALL, 0);
  for (int i = 0; i < 3 && !faulty; i++) OK(clReleaseMemObject(results[i]));
}

static const struct {
  const char *rule;
  void (*run)(bool faulty);
} scenes[] = {
    {"repeated-build", repeated_build},   {"launch-bound", launch_bound},
    {"small-transfers", small_transfers}, {"sync-every-launch", sync_every_launch},
    {"repeated-upload", repeated_upload}, {"allocation-churn", allocation_churn},
    {"needed-upload", needed_upload},     {"poor-local-size", poor_local_size},
    {"first-launch", first_launch},       {"api-errors", api_errors},
    {"leaks", leaks},
};

int main(int argc, char **argv) {
  void (*run)(bool) = NULL;
  for (size_t i = 0; argc == 3 && i < sizeof scenes / sizeof *scenes; i++)
    if (!strcmp(argv[1], scenes[i].rule)) run = scenes[i].run;
  if (!run) {
    fprintf(stderr, "usage: faults RULE faulty|fixed\n");
    return 2;
  }

  /* A driver's thread that woke on the host's core would run its whole kernel inside the enqueue
   * call, as no device does. Under this policy, which they inherit, waking threads wait their turn. */
  if (sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0})) perror("sched_setscheduler");

  cl_platform_id platform;
  cl_int status;
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  OK(status);
  queue = clCreateCommandQueue(context, device, 0, &status);
  OK(status);
  program = build(source, CL_SUCCESS);
  add = clCreateKernel(program, "add", &status);
  OK(status);
  twice = clCreateKernel(program, "twice", &status);
  OK(status);
  for (size_t i = 0; i < LARGE; i++) host[i] = 1;
  in = buffer(LARGE), out = buffer(LARGE);

  long long start = now();
  run(!strcmp(argv[2], "faulty"));
  OK(clFinish(queue));
  printf("%lld\n", now() - start);

  OK(clReleaseMemObject(in));
  OK(clReleaseMemObject(out));
  OK(clReleaseKernel(add));
  OK(clReleaseKernel(twice));
  OK(clReleaseProgram(program));
  OK(clReleaseCommandQueue(queue));
  OK(clReleaseContext(context));
  return 0;
}
