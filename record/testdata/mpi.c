/* Joins its MPI job, which needs the launcher's socket and variables, and makes one OpenCL call. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

/* These two are the same in every MPI, so no header is needed. */
int MPI_Init(int *argc, char ***argv);
int MPI_Finalize(void);

int main(int argc, char **argv) {
  cl_uint platforms;
  return MPI_Init(&argc, &argv) || clGetPlatformIDs(0, NULL, &platforms) || MPI_Finalize();
}
