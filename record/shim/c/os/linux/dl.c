/* The hooks on dlsym and dlopen, which entry.S calls. A program that looks an API function up gets a thunk for it. */
#include "linux.h"

#include <dlfcn.h>

#if defined(__x86_64__)
#define OLDEST_GLIBC "GLIBC_2.2.5"
#else
#define OLDEST_GLIBC "GLIBC_2.17"
#endif

/* A hook's answer to entry.S, in two registers: jump to the target or, if there is none, return the value. */
struct diversion {
  void *value, *target;
};

typedef void *dlsym_fn(void *, const char *);
typedef void *dlopen_fn(const char *, int);

NO_SANITIZE static dlsym_fn *next_dlsym(void) {
  static dlsym_fn *next;
  if (!LOAD(next)) STORE(next, dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC));
  return LOAD(next);
}

void *real_dlsym(void *handle, const char *name) {
  /* The variable is volatile to prevent a tail call, which would make RTLD_NEXT relative to our caller. */
  void *volatile address = next_dlsym()(handle, name);
  return address;
}

void *next_symbol(const char *name) { return real_dlsym(RTLD_NEXT, name); }

static dlopen_fn *next_dlopen(void) {
  static dlopen_fn *next;
  if (!LOAD(next)) STORE(next, next_symbol("dlopen"));
  return LOAD(next);
}

void *open_loaded(const char *path) { return next_dlopen()(path, RTLD_LAZY | RTLD_NOLOAD); }

/* A loader looks up API names in its drivers, sometimes from its constructor, and must get the real functions.
 * A file is taken for a loader or a driver if it defines the API's first function itself. */
static bool is_loader(const void *caller, enum api api) {
  Dl_info from, found;
  if (!dladdr(caller, &from)) return false;
  void *handle = open_loaded(from.dli_fname);
  if (!handle) return false;
  void *first = real_dlsym(handle, api == API_OPENCL ? "clGetPlatformIDs" : "zeInit");
  dlclose(handle);
  return first && dladdr(first, &found) && found.dli_fbase == from.dli_fbase;
}

static void *wrapped_symbol(void *handle, unsigned function, const void *caller) {
  const char *name = functions[function].name;
  void *address = handle == RTLD_DEFAULT ? NULL : real_dlsym(handle, name);
  if (!address && handle != RTLD_DEFAULT) return NULL;
  if (chosen_library(function)) return functions[function].wrapper;
  if (!address || os_is_in_shim(address)) {
    /* A program that only probes for the API must not find ours. */
    address = symbol_without_shim(name, caller);
    if (!address) return NULL;
  }
  void *thunk = thunk_in_own_library(function, address);
  dlerror();
  return thunk;
}

/* For a name that the shim does not export. It is the API's only if a loader or a driver defines it. */
static void *other_symbol(void *handle, const char *name, int function) {
  void *address = real_dlsym(handle, name);
  if (!address) return NULL;
  /* Level Zero's loader has functions of its own, with which runtimes set it up. */
  if (is_loader(address, api_of_name(name)) && !starts_with(name, "zeLoader"))
    address = function < 0 ? counting_thunk(name, address) : thunk_in_own_library(function, address);
  dlerror();
  return address;
}

NO_SANITIZE struct diversion divert_dlsym(void *handle, const char *name, const void *caller) {
  struct diversion pass = {.target = next_dlsym()};
  if (handle == RTLD_NEXT || self.busy || !name) return pass;
  if (handle != RTLD_DEFAULT) rebind();
  int api = api_of_name(name);
  if (api < 0) return pass;
  int saved = errno;
  int function = function_named(name);
  struct diversion result = pass;
  if (session_wanted() && !is_loader(caller, api)) {
    if (function >= 0 && functions[function].exported)
      result = (struct diversion){.value = wrapped_symbol(handle, function, caller)};
    else if (handle != RTLD_DEFAULT)
      result = (struct diversion){.value = other_symbol(handle, name, function)};
  }
  errno = saved;
  return result;
}

struct diversion divert_dlopen(const char *path, int flags, const void *caller) {
  (void)path, (void)caller;
  if (flags & RTLD_DEEPBIND && !self.busy) want_rebind(true);
  return (struct diversion){.target = next_dlopen()};
}
