/* Which real function a wrapper forwards to. It is always one from a library
 * that the program itself loaded, and never from a guessed path. */
#include "shim.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

#include "../os/linux/entry.h"

struct library linked;
static struct library *libraries;

struct route {
  struct library *lib;
  void *wrapper;
} routes[THUNK_COUNT];
/* Hidden, or another library's _end could stand in for ours. */
extern __attribute__((visibility("hidden"))) char thunks[], count_and_forward[], __ehdr_start[], _end[];

bool os_is_in_shim(const void *address) {
  return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_end;
}

/* Sanitizers call dlsym before their own libc functions work, so this rules most names out without any. */
NO_SANITIZE int api_of_name(const char *name) {
  bool cl = name[0] == 'c' && name[1] == 'l', ze = name[0] == 'z' && name[1] == 'e';
  if (!(cl || ze) || ((name[2] < 'A' || name[2] > 'Z') && !(ze && name[2] == 'x'))) return -1;
  return cl ? API_OPENCL : API_LEVEL_ZERO;
}

int function_named(const char *name) {
  if (api_of_name(name) < 0) return -1;
  for (int i = 0; i < FUNCTION_COUNT; i++)
    if (strcmp(functions[i].name, name) == 0) return i;
  return -1;
}

/* Returns a handle for the loaded object around an address. It is never closed:
 * the shim holds events and function pointers that must outlive a dlclose. */
static void *pin(const void *address, Dl_info *info) {
  return dladdr(address, info) ? open_loaded(info->dli_fname) : NULL;
}

static void *foreign_symbol(void *handle, const char *name) {
  void *address = handle ? real_dlsym(handle, name) : NULL;
  return os_is_in_shim(address) ? NULL : address;
}

/* Fills in one API's functions that lib lacks and handle has. */
static void fill(struct library *lib, unsigned api, void *handle) {
  for (int i = 0; i < FUNCTION_COUNT; i++)
    if (functions[i].api == api && functions[i].exported && !LOAD(lib->fn[i]))
      STORE(lib->fn[i], foreign_symbol(handle, functions[i].name));
  dlerror();
}

/* Adds a library that is not yet listed, or returns the one that another thread has added. */
static struct library *find_library(const void *key, const void *parent, struct library *fresh) {
  for (struct library *first = LOAD(libraries);;) {
    for (struct library *lib = first; lib; lib = lib->next)
      if (lib->key == key && lib->parent == parent) {
        free(fresh);
        return lib;
      }
    if (!fresh) return NULL;
    fresh->key = key;
    fresh->parent = parent;
    fresh->next = first;
    if (CAS(libraries, &first, fresh)) return fresh;
  }
}

struct library *library_at(void *address, unsigned function) {
  Dl_info info;
  if (!dladdr(address, &info)) return NULL;
  /* A file that has both APIs is two libraries. Any address that differs by API tells them apart. */
  const void *api = &functions[functions[function].api];
  struct library *lib = find_library(info.dli_fbase, api, NULL);
  if (lib || !(lib = calloc(1, sizeof *lib))) return lib;
  fill(lib, functions[function].api, pin(address, &info));
  notify(NOTICE_LIBRARY, info.dli_fname);
  return find_library(info.dli_fbase, api, lib);
}

struct library *library_variant(struct library *parent, const void *key) {
  struct library *lib = find_library(key, parent, NULL);
  if (lib || !(lib = calloc(1, sizeof *lib))) return lib;
  memcpy(lib->fn, parent->fn, sizeof lib->fn);
  return find_library(key, parent, lib);
}

/* Returns NULL if there is none left. */
static void *new_thunk(void *lib, void *wrapper) {
  static uint32_t used;
  uint32_t index = lib ? ADD(used, 1) - 1 : THUNK_COUNT;
  if (index >= THUNK_COUNT) {
    notify(NOTICE_LOST, "it asked for too many function pointers");
    return NULL;
  }
  routes[index] = (struct route){lib, wrapper};
  return thunks + index * THUNK_BYTES;
}

void *thunk_for(struct library *lib, unsigned function, void *real) {
  if (os_is_in_shim(real)) return real;
  void *thunk = lib ? LOAD(lib->thunk[function]) : NULL;
  if (thunk && lib->fn[function] == real) return thunk;
  if (thunk) return thunk_for(library_variant(lib, real), function, real);
  thunk = new_thunk(lib, functions[function].wrapper);
  if (!thunk) return real;
  STORE(lib->fn[function], real);
  STORE(lib->thunk[function], thunk);
  return thunk;
}

/* All processes share one counter for a name. Two that ask at once may add one each. */
static uint64_t *counter_for(const char *name) {
  struct control *control = session.control;
  for (uint32_t i = 0; i < MIN(LOAD(control->unknowns_used), MAX_UNKNOWNS); i++) {
    struct unknown *known = &control->unknowns[i];
    if (LOAD(known->named) && strncmp(known->name, name, sizeof known->name - 1) == 0) return &known->calls;
  }
  uint32_t index = ADD(control->unknowns_used, 1) - 1;
  if (index >= MAX_UNKNOWNS) return NULL;
  struct unknown *fresh = &control->unknowns[index];
  strncpy(fresh->name, name, sizeof fresh->name - 1);
  STORE(fresh->named, true);
  return &fresh->calls;
}

/* What count_and_forward in os/linux/entry.S reads. */
struct counted {
  uint64_t *calls;
  void *real;
};

void *counting_thunk(const char *name, void *real) {
  struct object *known = real && !os_is_in_shim(real) && session.control ? intern(COUNTED, (uintptr_t)real) : NULL;
  if (!known) return real;
  lock_process();
  uint64_t *calls = known->owner ? NULL : counter_for(name);
  struct counted *counted = calls ? malloc(sizeof *counted) : NULL;
  if (counted) {
    *counted = (struct counted){calls, real};
    known->owner = new_thunk(counted, count_and_forward);
  }
  if (!known->owner) known->owner = real;
  unlock_process();
  return known->owner;
}

struct nth_object {
  int skip;
  char path[4096];
};

static int copy_nth_path(struct dl_phdr_info *info, size_t size, void *data) {
  struct nth_object *nth = data;
  (void)size;
  if (nth->skip-- > 0) return 0;
  strncpy(nth->path, info->dlpi_name, sizeof nth->path - 1);
  return 1;
}

static void *symbol_near(const char *path, const char *name) {
  void *handle = *path ? open_loaded(path) : NULL, *address = foreign_symbol(handle, name);
  if (handle) dlclose(handle);
  return address;
}

void *symbol_without_shim(const char *name, const void *caller) {
  Dl_info info;
  void *address = dladdr(caller, &info) ? symbol_near(info.dli_fname, name) : NULL;
  /* Last, so that dlerror describes a failure. */
  void *global = real_dlsym(RTLD_NEXT, name);
  return global ? global : address;
}

/* A caller that came by a tail call is not the one that links the library. */
static void *anywhere(const char *name) {
  void *address = NULL;
  struct nth_object nth = {0};
  for (int i = 0; !address && (nth.skip = i, dl_iterate_phdr(copy_nth_path, &nth)); i++)
    address = symbol_near(nth.path, name);
  return address;
}

const char *chosen_library(unsigned function) {
  bool chosen = functions[function].api == API_OPENCL && session_wanted() && *session.control->opencl_library;
  return chosen ? session.control->opencl_library : NULL;
}

void os_link_library(unsigned function, const void *caller) {
  static bool reported;
  session_wanted(); /* for the notices, if this is called from a constructor */
  const char *name = functions[function].name, *chosen = chosen_library(function);
  void *address = chosen ? foreign_symbol(dlopen(chosen, RTLD_LAZY), name) : symbol_without_shim(name, caller);
  if (!address && !chosen) address = anywhere(name);
  Dl_info info;
  void *handle = address ? pin(address, &info) : NULL;
  if (!handle) {
    const char *error = chosen ? dlerror() : NULL;
    if (!SWAP(reported, true)) notify(NOTICE_NO_LIBRARY, error ? error : name);
    dlerror();
    return;
  }
  struct library found = {0};
  if (!chosen) fill(&found, functions[function].api, RTLD_NEXT);
  bool local = !chosen && !found.fn[function];
  fill(&found, functions[function].api, handle);
  /* Hooks call functions other than the program's, so none may be seen before all are there. */
  lock_process();
  for (int i = 0; i < FUNCTION_COUNT; i++)
    if (found.fn[i] && !linked.fn[i]) STORE(linked.fn[i], found.fn[i]);
  unlock_process();
  notify(NOTICE_LIBRARY, info.dli_fname);
  /* Where one plugin has a private library, the next may have another. */
  if (local) {
    want_rebind(false);
    rebind();
  }
}

static int notice_uncalled(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size, (void)data;
  if (strstr(info->dlpi_name, "libOpenCL") || strstr(info->dlpi_name, "libze_loader"))
    notify(NOTICE_UNCALLED, info->dlpi_name);
  return 0;
}

/* Lets ptirec say why a trace is empty. */
__attribute__((destructor)) static void at_exit(void) {
  if (!session.called) dl_iterate_phdr(notice_uncalled, NULL);
}
