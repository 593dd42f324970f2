/* host local|global|deep PLUGIN... runs each plugin's work. With no plugin it probes for OpenCL. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  if (argc < 3) {
    void *by_default = dlsym(RTLD_DEFAULT, "clGetPlatformIDs");
    int explained = dlerror() != NULL;
    printf("%d %d %d\n", by_default != NULL, explained, dlsym(dlopen(NULL, RTLD_NOW), "clFinish") != NULL);
    return 0;
  }
  int mode = !strcmp(argv[1], "deep") ? RTLD_DEEPBIND : !strcmp(argv[1], "global") ? RTLD_GLOBAL : RTLD_LOCAL;
  for (int i = 2; i < argc; i++) {
    void *plugin = dlopen(argv[i], RTLD_LAZY | mode);
    int (*work)(void) = plugin ? (int (*)(void))dlsym(plugin, "work") : NULL;
    const char *error = dlerror();
    if (error) fprintf(stderr, "%s\n", error);
    if (error || work() || dlclose(plugin)) return 99;
  }
}
