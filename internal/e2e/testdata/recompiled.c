/* recompiled OPTIONS: compiles a kernel with OPTIONS, links it and runs it.
 * Then it compiles the same program again with other options, and leaves that unused. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

int main(int argc, char **argv) {
  const char *source = "kernel void fill(global int *out) { *out = X; }";
  cl_platform_id platform;
  cl_device_id device;
  if (argc != 2 || clGetPlatformIDs(1, &platform, NULL)) return 1;
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program part = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clCompileProgram(part, 0, NULL, argv[1], 0, NULL, NULL, NULL, NULL)) return 1;
  cl_program linked = clLinkProgram(context, 0, NULL, "", 1, &part, NULL, NULL, NULL);
  cl_kernel kernel = clCreateKernel(linked, "fill", NULL);
  cl_mem out = clCreateBuffer(context, 0, sizeof(cl_int), NULL, NULL);
  if (clSetKernelArg(kernel, 0, sizeof out, &out)) return 1;
  if (clEnqueueTask(queue, kernel, 0, NULL, NULL) || clFinish(queue)) return 1;
  return clCompileProgram(part, 0, NULL, "-DX=9", 0, NULL, NULL, NULL, NULL) != CL_SUCCESS;
}
