/* A user's own preload, which must still see the program's calls. */
#include "common.h"

#include <dlfcn.h>

cl_int clReleaseContext(cl_context context) {
  puts("interposed");
  return ((cl_int(*)(cl_context))dlsym(RTLD_NEXT, "clReleaseContext"))(context);
}
