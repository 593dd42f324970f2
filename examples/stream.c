/* Sends buffers of many sizes through a kernel and back: the subject of notebook.ipynb.
 *
 *   cc -O2 -o stream stream.c -lOpenCL
 *   ptirec ./stream
 *
 * Between rounds the host is busy with something else, and the device sits idle.
 */
#define _DEFAULT_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SMALLEST = 1 << 10, LARGEST = 16 << 20, ROUNDS = 6, STEPS = 100, STEP_ITEMS = 1 << 16, HOST_WORK_US = 20000 };

static const char *source = "kernel void increment(global int *values) { values[get_global_id(0)]++; }\n";

static void check(cl_int status, const char *what) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "stream: %s: OpenCL error %d\n", what, status);
  exit(1);
}

int main(void) {
  cl_int status;
  cl_platform_id platform;
  cl_device_id device;
  check(clGetPlatformIDs(1, &platform, NULL), "looking for a runtime");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "looking for a device");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "creating a context");
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  check(status, "creating a queue");
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  check(status, "creating the program");
  check(clBuildProgram(program, 1, &device, "", NULL, NULL), "building the program");
  cl_kernel kernel = clCreateKernel(program, "increment", &status);
  check(status, "creating the kernel");
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, LARGEST, NULL, &status);
  check(status, "creating the buffer");
  check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "setting the argument");
  int *values = calloc(1, LARGEST);
  if (!values) check(CL_OUT_OF_HOST_MEMORY, "allocating the values");

  const size_t items = STEP_ITEMS;
  for (int round = 0; round < ROUNDS; round++) {
    for (size_t bytes = SMALLEST; bytes <= LARGEST; bytes *= 2)
      check(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, bytes, values, 0, NULL, NULL), "writing");
    for (int step = 0; step < STEPS; step++)
      check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL), "launching");
    for (size_t bytes = SMALLEST; bytes <= LARGEST; bytes *= 2)
      check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, values, 0, NULL, NULL), "reading");
    usleep(HOST_WORK_US);
  }
  const int correct = values[0] == ROUNDS * STEPS;
  printf("%d rounds of %d steps: %s\n", ROUNDS, STEPS, correct ? "correct" : "WRONG");

  free(values);
  clReleaseMemObject(buffer);
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return !correct;
}
