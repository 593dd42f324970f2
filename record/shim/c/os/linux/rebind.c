/* Reaching the callers that a preload cannot: a plugin opened with RTLD_DEEPBIND, a program under a runtime that
 * was preloaded ahead of the shim (as oclgrind does), and plugins that each link a library of their own. To rebind
 * such a file is to point the API's entries in its global offset table at thunks. A plugin is rebound at the next
 * dlsym, which is how a program gets into one. Other processes never run any of this. */
#include "linux.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>

#if defined(__x86_64__)
enum { JUMP_SLOT = R_X86_64_JUMP_SLOT, GLOB_DAT = R_X86_64_GLOB_DAT, ABSOLUTE = R_X86_64_64 };
#else
enum { JUMP_SLOT = R_AARCH64_JUMP_SLOT, GLOB_DAT = R_AARCH64_GLOB_DAT, ABSOLUTE = R_AARCH64_ABS64 };
#endif

/* Stands for dlsym where the number of an API function is expected. */
enum { DLSYM = FUNCTION_COUNT };

extern char our_dlsym[];

static bool wanted, deep_binding;
/* Objects are listed in the order of loading, so until one is unloaded only the last are new. */
static unsigned long long scanned_subs; /* how many had been unloaded at the last scan */
static size_t scanned;

struct import {
  void **slot;
  int function;
  bool read_only;
  char *path;
  struct import *next;
};

struct scan {
  size_t index;
  struct import *imports;
};

static bool in_segment(const struct dl_phdr_info *info, uint32_t type, uint32_t flags, uintptr_t address) {
  for (const ElfW(Phdr) *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++) {
    uintptr_t start = info->dlpi_addr + p->p_vaddr, end = start + p->p_memsz;
    if (type == PT_GNU_RELRO) end &= -(uintptr_t)getpagesize(); /* a partial last page stays writable */
    if (p->p_type == type && (p->p_flags & flags) == flags && address >= start && address < end) return true;
  }
  return false;
}

static uintptr_t dynamic_value(const struct dl_phdr_info *info, ElfW(Sxword) tag) {
  for (const ElfW(Phdr) *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++)
    if (p->p_type == PT_DYNAMIC)
      for (const ElfW(Dyn) *d = (void *)(info->dlpi_addr + p->p_vaddr); d->d_tag != DT_NULL; d++)
        if (d->d_tag == tag) return d->d_un.d_val;
  return 0;
}

/* The dynamic linker has added the load address to some objects' entries, and not to others'. */
static const void *dynamic_address(const struct dl_phdr_info *info, ElfW(Sxword) tag) {
  uintptr_t value = dynamic_value(info, tag);
  return (void *)(value && value < info->dlpi_addr ? value + info->dlpi_addr : value);
}

static void scan_relocations(const struct dl_phdr_info *info, const ElfW(Rela) *table, size_t first, size_t bytes,
                             struct scan *scan) {
  const ElfW(Sym) *symbols = dynamic_address(info, DT_SYMTAB);
  const char *strings = dynamic_address(info, DT_STRTAB);
  for (size_t i = first; table && i < bytes / sizeof *table; i++) {
    uint32_t type = ELF64_R_TYPE(table[i].r_info);
    if (type != JUMP_SLOT && type != GLOB_DAT && type != ABSOLUTE) continue;
    const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
    if (symbol->st_shndx != SHN_UNDEF) continue;
    const char *name = strings + symbol->st_name;
    int function = deep_binding && strcmp(name, "dlsym") == 0 ? DLSYM : function_named(name);
    uintptr_t slot = info->dlpi_addr + table[i].r_offset;
    if (function < 0 || !in_segment(info, PT_LOAD, PF_W, slot)) continue;
    struct import *import = malloc(sizeof *import);
    if (!import) continue;
    *import = (struct import){(void **)slot, function, in_segment(info, PT_GNU_RELRO, 0, slot),
                              strdup(info->dlpi_name), scan->imports};
    scan->imports = import;
  }
}

/* Only lists the imports: the dynamic linker cannot be asked anything from in here. */
static int scan_object(struct dl_phdr_info *info, size_t size, void *data) {
  struct scan *scan = data;
  (void)size;
  if (info->dlpi_subs != scanned_subs) scanned = 0;
  scanned_subs = info->dlpi_subs;
  if (scan->index++ < scanned) return 0;
  scanned = scan->index;
  if (os_is_in_shim(info->dlpi_phdr)) return 0;
  scan_relocations(info, dynamic_address(info, DT_RELA), dynamic_value(info, DT_RELACOUNT),
                   dynamic_value(info, DT_RELASZ), scan);
  scan_relocations(info, dynamic_address(info, DT_JMPREL), 0, dynamic_value(info, DT_PLTRELSZ), scan);
  return 0;
}

/* Returns what an import should point at, or NULL to leave it. */
static void *target_of(const struct import *import, void *object) {
  if (import->function == DLSYM) return our_dlsym;
  const struct function *f = &functions[import->function];
  if (!f->exported) return NULL;
  if (chosen_library(import->function)) return f->wrapper;
  void *first = real_dlsym(RTLD_DEFAULT, f->name);
  void *own = real_dlsym(object, f->name);
  void *real = os_is_in_shim(first) ? real_dlsym(RTLD_NEXT, f->name) : first;
  if (own && !os_is_in_shim(own) && (deep_binding || !real)) real = own;
  if (!real) return NULL;
  if (real == LOAD(linked.fn[import->function])) return f->wrapper;
  return thunk_in_own_library(import->function, real);
}

static bool patch(const struct import *import) {
  /* Opening the object waits until it is relocated, and keeps it loaded. */
  void *object = open_loaded(*import->path ? import->path : NULL);
  if (!object) return false;
  void *target = target_of(import, object);
  void *page = (void *)((uintptr_t)import->slot & -(uintptr_t)getpagesize());
  lock_process();
  bool change = target && *import->slot != target;
  if (change && import->read_only) change = mprotect(page, 1, PROT_READ | PROT_WRITE) == 0;
  if (change) STORE(*import->slot, target);
  if (change && import->read_only) mprotect(page, 1, PROT_READ);
  unlock_process();
  dlclose(object);
  return change;
}

void rebind(void) {
  if (!LOAD(wanted)) return;
  int saved = errno;
  struct scan scan = {0};
  bool changed = false;
  dl_iterate_phdr(scan_object, &scan);
  for (struct import *import = scan.imports, *next; import; import = next) {
    next = import->next;
    if (import->path) {
      changed |= patch(import) && import->function != DLSYM;
      bool last_of_file = !next || !next->path || strcmp(next->path, import->path) != 0;
      if (changed && last_of_file) {
        notify(NOTICE_REBOUND, *import->path ? import->path : program_invocation_name);
        changed = false;
      }
    }
    free(import->path);
    free(import);
  }
  if (scan.imports) dlerror();
  errno = saved;
}

void want_rebind(bool deep) {
  if (deep) deep_binding = true;
  STORE(wanted, session_wanted());
}

void os_redirect_imports(void) {
  want_rebind(false);
  rebind();
}

__attribute__((constructor)) static void rebind_if_shadowed(void) {
  if (!os_is_in_shim(real_dlsym(RTLD_DEFAULT, "clGetPlatformIDs"))) os_redirect_imports();
}
