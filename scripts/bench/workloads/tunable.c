// A small OpenCL program with a knob for each thing that `ptian diff` explains.
//
//   tunable [NAME=VALUE...]
//
//   rounds    the kernel's loop count, passed as an argument (default 1000)
//   launches  how often the kernel runs (20)
//   local     its local size (64)
//   options   the build options
//   step      the expression in the kernel's loop
//   uploads   extra writes of the buffer (0)
//   mistakes  calls that fail (0)
//   cache     a file: the program's binary is loaded from it, or else saved to it

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ITEMS = 512 };

static char **knobs;

static const char *knob(const char *name, const char *otherwise) {
  size_t length = strlen(name);
  for (char **k = knobs; *k; k++)
    if (strncmp(*k, name, length) == 0 && (*k)[length] == '=') return *k + length + 1;
  return otherwise;
}

static void check(cl_int status, const char *what) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "tunable: %s failed with %d\n", what, status);
  exit(1);
}

static unsigned char binary[1 << 24];

static cl_program build(cl_context context, cl_device_id device) {
  const char *cache = knob("cache", "");
  FILE *cached = fopen(cache, "rb");
  unsigned char *bytes = binary;
  cl_program program;
  cl_int status;
  size_t size;
  if (cached) {
    size = fread(binary, 1, sizeof binary, cached);
    fclose(cached);
    program = clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&bytes, NULL, &status);
  } else {
    const char *source[] = {"kernel void churn(global float *data, int rounds) {\n"
                            "  float x = data[get_global_id(0)];\n"
                            "  for (int i = 0; i < rounds; i++)\n"
                            "    x = ",
                            knob("step", "x * 0.5f + 1.0f"),
                            ";\n"
                            "  data[get_global_id(0)] = x;\n"
                            "}\n"};
    program = clCreateProgramWithSource(context, 3, source, NULL, &status);
  }
  check(status, "creating the program");
  check(clBuildProgram(program, 1, &device, knob("options", ""), NULL, NULL), "clBuildProgram");
  if (!cached && *cache) {
    check(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL), "clGetProgramInfo");
    check(size > sizeof binary || clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL), "reading the binary");
    FILE *out = fopen(cache, "wb");
    check(!out || fwrite(binary, 1, size, out) != size || fclose(out), "saving the binary");
  }
  return program;
}

int main(int argc, char **argv) {
  (void)argc;
  knobs = argv + 1;
  static float data[ITEMS];
  cl_platform_id platform;
  cl_device_id device;
  cl_int status;
  check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "clCreateContext");
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  check(status, "clCreateCommandQueue");
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, &status);
  check(status, "clCreateBuffer");
  cl_program program = build(context, device);
  cl_kernel kernel = clCreateKernel(program, "churn", &status);
  check(status, "clCreateKernel");

  cl_int rounds = atoi(knob("rounds", "1000"));
  size_t global = ITEMS, local = (size_t)atoi(knob("local", "64"));
  check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "clSetKernelArg");
  check(clSetKernelArg(kernel, 1, sizeof rounds, &rounds), "clSetKernelArg");
  for (int i = atoi(knob("mistakes", "0")); i > 0; i--) clSetKernelArg(kernel, 9, sizeof rounds, &rounds);
  for (int i = atoi(knob("uploads", "0")); i > 0; i--)
    check(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL), "clEnqueueWriteBuffer");
  for (int i = atoi(knob("launches", "20")); i > 0; i--)
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL), "clEnqueueNDRangeKernel");
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL), "clEnqueueReadBuffer");

  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseMemObject(buffer);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return 0;
}
