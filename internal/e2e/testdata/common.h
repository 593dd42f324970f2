/* What the test programs share: a device with one small kernel, tick. */
#pragma once
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(call)                                                              \
  do {                                                                           \
    cl_int status_ = (call);                                                     \
    if (status_) {                                                               \
      fprintf(stderr, "%s:%d: %s: error %d\n", __FILE__, __LINE__, #call, status_); \
      exit(99);                                                                  \
    }                                                                            \
  } while (0)

/* For a call whose last argument is &made. */
static __thread cl_int made __attribute__((unused));
#define MAKE(call) ({ __auto_type made_ = (call); CHECK(made); made_; })

struct world {
  cl_platform_id platform;
  cl_device_id device;
  cl_context context;
  cl_command_queue queue;
  cl_program program;
  cl_kernel kernel;
  cl_mem total;
};

static inline cl_program program_of(struct world *w, const char *source) {
  cl_program program = MAKE(clCreateProgramWithSource(w->context, 1, &source, NULL, &made));
  CHECK(clBuildProgram(program, 1, &w->device, NULL, NULL, NULL));
  return program;
}

static inline struct world world_on(cl_platform_id platform, cl_command_queue_properties flags) {
  struct world w = {.platform = platform};
  int zero = 0;
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &w.device, NULL));
  w.context = MAKE(clCreateContext(NULL, 1, &w.device, NULL, NULL, &made));
  w.queue = MAKE(clCreateCommandQueue(w.context, w.device, flags, &made));
  w.program = program_of(&w, "kernel void tick(global int *total) { atomic_inc(total); }");
  w.kernel = MAKE(clCreateKernel(w.program, "tick", &made));
  w.total = MAKE(clCreateBuffer(w.context, CL_MEM_COPY_HOST_PTR, sizeof zero, &zero, &made));
  CHECK(clSetKernelArg(w.kernel, 0, sizeof w.total, &w.total));
  return w;
}

/* Takes the first platform that has a GPU, or else the first. */
static inline struct world world(cl_command_queue_properties flags) {
  cl_platform_id platforms[8];
  cl_uint n, gpus;
  CHECK(clGetPlatformIDs(8, platforms, &n));
  for (cl_uint i = 0; n > 1 && i < n; i++)
    if (!clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 0, NULL, &gpus)) return world_on(platforms[i], flags);
  return world_on(platforms[0], flags);
}

static inline void tick(struct world *w, int times, cl_event *last) {
  const size_t one = 1;
  for (int i = 1; i <= times; i++)
    CHECK(clEnqueueNDRangeKernel(w->queue, w->kernel, 1, NULL, &one, NULL, 0, NULL, i == times ? last : NULL));
}

static inline int total(struct world *w) {
  int sum;
  CHECK(clEnqueueReadBuffer(w->queue, w->total, CL_TRUE, 0, sizeof sum, &sum, 0, NULL, NULL));
  return sum;
}

static inline void release(struct world *w) {
  CHECK(clReleaseMemObject(w->total));
  CHECK(clReleaseKernel(w->kernel));
  CHECK(clReleaseProgram(w->program));
  CHECK(clReleaseCommandQueue(w->queue));
  CHECK(clReleaseContext(w->context));
}

static inline int is(const char *a, const char *b) { return strcmp(a, b) == 0; }
