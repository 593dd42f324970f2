/* work.c for a program that finds every function with dlsym, in the library that $LIBRARY names. */
#define _GNU_SOURCE
#include <dlfcn.h>

static void *library;
#define FOUND(name) ((__typeof__(name) *)dlsym(library, #name))

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#define clGetPlatformIDs FOUND(clGetPlatformIDs)
#define clGetDeviceIDs FOUND(clGetDeviceIDs)
#define clCreateContext FOUND(clCreateContext)
#define clCreateCommandQueue FOUND(clCreateCommandQueue)
#define clCreateProgramWithSource FOUND(clCreateProgramWithSource)
#define clBuildProgram FOUND(clBuildProgram)
#define clCreateKernel FOUND(clCreateKernel)
#define clCreateBuffer FOUND(clCreateBuffer)
#define clSetKernelArg FOUND(clSetKernelArg)
#define clEnqueueNDRangeKernel FOUND(clEnqueueNDRangeKernel)
#define clEnqueueReadBuffer FOUND(clEnqueueReadBuffer)
#include "common.h"

int work(void) {
  if (!(library = dlopen(getenv("LIBRARY"), RTLD_NOW | RTLD_LOCAL))) return 99;
  struct world w = world(0);
  tick(&w, 3, NULL);
  printf("total %d\n", total(&w));
  return dlclose(library);
}

int main(void) { return work() || work(); }
