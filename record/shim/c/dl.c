/* The hooks on dlsym and dlopen, which entry.S calls. */
#include "shim.h"

#include <dlfcn.h>

#if defined(__x86_64__)
#define OLDEST_GLIBC "GLIBC_2.2.5"
#else
#define OLDEST_GLIBC "GLIBC_2.17"
#endif

/* Returned in two registers. */
struct diversion {
  void *value, *target;
};

typedef void *dlsym_fn(void *, const char *);
typedef void *dlopen_fn(const char *, int);

UNCHECKED static dlsym_fn *next_dlsym(void) {
  static dlsym_fn *next;
  if (!LOAD(next)) STORE(next, dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC));
  return LOAD(next);
}

void *real_dlsym(void *handle, const char *name) {
  /* Volatile, or a tail call would make RTLD_NEXT relative to our caller. */
  void *volatile address = next_dlsym()(handle, name);
  return address;
}

static dlopen_fn *next_dlopen(void) {
  static dlopen_fn *next;
  if (!LOAD(next)) STORE(next, real_dlsym(RTLD_NEXT, "dlopen"));
  return LOAD(next);
}

void *open_loaded(const char *path) { return next_dlopen()(path, RTLD_LAZY | RTLD_NOLOAD); }

/* A loader looks up API names in its drivers, sometimes from its constructor.
 * It is known by defining the API itself. */
static bool is_loader(const void *caller, unsigned function) {
  Dl_info from, found;
  if (!dladdr(caller, &from)) return false;
  void *handle = open_loaded(from.dli_fname);
  if (!handle) return false;
  void *first = real_dlsym(handle, functions[function].api == API_OPENCL ? "clGetPlatformIDs" : "zeInit");
  dlclose(handle);
  return first && dladdr(first, &found) && found.dli_fbase == from.dli_fbase;
}

static void *wrapped_symbol(void *handle, unsigned function, const void *caller) {
  const char *name = functions[function].name;
  void *address = handle == RTLD_DEFAULT ? NULL : real_dlsym(handle, name);
  if (!address && handle != RTLD_DEFAULT) return NULL;
  if (chosen_library(function)) return functions[function].wrapper;
  if (!address || is_ours(address)) {
    /* A program that only probes for the API must not find ours. */
    if (!(address = unshimmed(name, caller))) return NULL;
  }
  void *thunk = thunk_for(library_at(address, function), function, address);
  dlerror();
  return thunk;
}

UNCHECKED struct diversion divert_dlsym(void *handle, const char *name, const void *caller) {
  struct diversion pass = {.target = next_dlsym()};
  if (handle == RTLD_NEXT || self.busy || !name) return pass;
  if (handle != RTLD_DEFAULT) rebind();
  int function = function_named(name);
  if (function < 0 || !functions[function].exported) return pass;
  int saved = errno;
  bool wrap = session_wanted() && !is_loader(caller, function);
  struct diversion result = wrap ? (struct diversion){.value = wrapped_symbol(handle, function, caller)} : pass;
  errno = saved;
  return result;
}

struct diversion divert_dlopen(const char *path, int flags, const void *caller) {
  (void)path, (void)caller;
  if (flags & RTLD_DEEPBIND && !self.busy) want_rebind(true);
  return (struct diversion){.target = next_dlopen()};
}
