/* Multiplies two square matrices with a naive kernel and a tiled one, and checks both.
 *
 *   cc -O2 -o matmul matmul.c -lOpenCL
 *   ptirec ./matmul [SIZE [REPEATS]] && ptian report run.ptr
 *
 * It runs on the first GPU, or else on the first device of any kind. It knows nothing of
 * the recorder: it asks for no profiling and no events.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { TILE = 16, MAX_SIZE = 8192, MOST = 16 /* platforms, and devices of each */ };

static const char *source =
    "#define TILE 16\n"
    "kernel void matmul_naive(global const float *a, global const float *b, global float *c, int n) {\n"
    "  int col = get_global_id(0), row = get_global_id(1);\n"
    "  float sum = 0;\n"
    "  for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];\n"
    "  c[row * n + col] = sum;\n"
    "}\n"
    "kernel void matmul_tiled(global const float *a, global const float *b, global float *c, int n) {\n"
    "  local float a_tile[TILE][TILE], b_tile[TILE][TILE];\n"
    "  int col = get_global_id(0), row = get_global_id(1), x = get_local_id(0), y = get_local_id(1);\n"
    "  float sum = 0;\n"
    "  for (int t = 0; t < n; t += TILE) {\n"
    "    a_tile[y][x] = a[row * n + t + x];\n"
    "    b_tile[y][x] = b[(t + y) * n + col];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  }\n"
    "  c[row * n + col] = sum;\n"
    "}\n";

static void check(cl_int status, const char *what) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "matmul: %s: OpenCL error %d\n", what, status);
  exit(1);
}

static cl_device_id pick_device(void) {
  cl_platform_id platforms[MOST];
  cl_device_id devices[MOST], first = NULL;
  cl_uint platform_count, device_count;
  check(clGetPlatformIDs(MOST, platforms, &platform_count), "looking for a runtime");
  for (cl_uint p = 0; p < platform_count && p < MOST; p++) {
    if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST, devices, &device_count) != CL_SUCCESS) continue;
    for (cl_uint d = 0; d < device_count && d < MOST; d++) {
      cl_device_type type;
      check(clGetDeviceInfo(devices[d], CL_DEVICE_TYPE, sizeof type, &type, NULL), "asking a device's type");
      if (type & CL_DEVICE_TYPE_GPU) return devices[d];
      if (!first) first = devices[d];
    }
  }
  if (!first) check(CL_DEVICE_NOT_FOUND, "looking for a device");
  return first;
}

/* Small whole numbers, so that every sum is exact in any order. */
static float *new_matrix(int n) {
  float *m = malloc(sizeof *m * n * n);
  if (!m) check(CL_OUT_OF_HOST_MEMORY, "allocating a matrix");
  for (int i = 0; i < n * n; i++) m[i] = rand() % 8;
  return m;
}

/* One cell of each row, in a different column each time. */
static int is_product(const float *a, const float *b, const float *c, int n) {
  for (int row = 0; row < n; row++) {
    int col = row * 7 % n;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
    if (c[row * n + col] != sum) return 0;
  }
  return 1;
}

static void multiply(cl_command_queue queue, cl_program program, const char *name,
                     const cl_mem buffers[3], int n, int repeats) {
  const size_t global[] = {n, n}, local[] = {TILE, TILE};
  const float zero = 0;
  cl_int status;
  cl_kernel kernel = clCreateKernel(program, name, &status);
  check(status, name);
  for (int i = 0; i < 3; i++) check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), name);
  check(clSetKernelArg(kernel, 3, sizeof n, &n), name);
  check(clEnqueueFillBuffer(queue, buffers[2], &zero, sizeof zero, 0, sizeof zero * n * n, 0, NULL, NULL),
        "clearing the result");
  for (int i = 0; i < repeats; i++)
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL), name);
  check(clFinish(queue), name);
  clReleaseKernel(kernel);
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 512, repeats = argc > 2 ? atoi(argv[2]) : 4;
  if (n < TILE || n > MAX_SIZE || n % TILE != 0 || repeats < 1) {
    fprintf(stderr, "usage: matmul [SIZE [REPEATS]], with SIZE a multiple of %d up to %d\n", TILE, MAX_SIZE);
    return 2;
  }

  cl_int status;
  char device_name[1024];
  cl_device_id device = pick_device();
  check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof device_name, device_name, NULL), "naming the device");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "creating a context");
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  check(status, "creating a queue");
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  check(status, "creating the program");
  check(clBuildProgram(program, 1, &device, "", NULL, NULL), "building the program");

  const size_t bytes = sizeof(float) * n * n;
  float *matrices[3];
  cl_mem buffers[3];
  for (int i = 0; i < 3; i++) {
    matrices[i] = new_matrix(n);
    buffers[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    check(status, "creating a buffer");
  }
  for (int i = 0; i < 2; i++)
    check(clEnqueueWriteBuffer(queue, buffers[i], CL_FALSE, 0, bytes, matrices[i], 0, NULL, NULL),
          "writing a matrix");

  const char *kernels[] = {"matmul_naive", "matmul_tiled"};
  int wrong = 0;
  for (int i = 0; i < 2; i++) {
    multiply(queue, program, kernels[i], buffers, n, repeats);
    check(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, bytes, matrices[2], 0, NULL, NULL),
          "reading the result");
    int correct = is_product(matrices[0], matrices[1], matrices[2], n);
    printf("%s: %d x %d, %d times on %s: %s\n", kernels[i], n, n, repeats, device_name,
           correct ? "correct" : "WRONG");
    wrong |= !correct;
  }

  for (int i = 0; i < 3; i++) {
    clReleaseMemObject(buffers[i]);
    free(matrices[i]);
  }
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return wrong;
}
