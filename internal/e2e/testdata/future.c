/* With -DLIBRARY, an OpenCL library with functions that no release of the recorder will know.
 * Without, a program that fetches them in both ways and calls two of them. */
#include "common.h"

#include <dlfcn.h>

typedef long many_arguments(long, long, long, long, long, long, long, long, long, double);

#ifdef LIBRARY

many_arguments clEnqueueFutureEXT;
long clEnqueueFutureEXT(long a, long b, long c, long d, long e, long f, long g, long h, long i, double j) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
}

int clGetFutureInfo(void) { return 7; }
int clNeverCalledEXT(void) { return 0; }

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *list, cl_uint *count) {
  (void)room, (void)list, (void)count;
  return 0;
}

void *clGetExtensionFunctionAddress(const char *name) {
  return is(name, "clEnqueueFutureEXT") ? (void *)clEnqueueFutureEXT : is(name, "clNeverCalledEXT") ? clNeverCalledEXT : NULL;
}

#else

int main(int argc, char **argv) {
  void *library = dlopen(argv[1], RTLD_NOW);
  void *(*fetch)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
  int (*info)(void) = dlsym(library, "clGetFutureInfo");
  printf("%d %d\n", fetch("clNeverCalledEXT") != NULL, fetch("clAbsentEXT") != NULL);
  printf("%d %d\n", info(), dlsym(library, "clAbsent") != NULL);
  for (int i = 2; i < argc; i++) printf("%ld\n", ((many_arguments *)fetch(argv[i]))(1, 2, 3, 4, 5, 6, 7, 8, 9, 0.5));
}

#endif
