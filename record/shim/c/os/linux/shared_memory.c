/* Mapping the memory that ptirec shares: the control block, and each thread's ring. session.c opens the file. */
#include "linux.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static void *map_shared(int fd, size_t size, off_t offset) {
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
  if (memory == MAP_FAILED) return NULL;
  madvise(memory, size, MADV_DONTDUMP);
  return memory;
}

struct control *os_map_control(void) {
  int fd = read_session_variable() ? open_shared(SHARED_MEMORY) : -1;
  if (fd < 0) return NULL;
  uint64_t size; /* the control block ends where the rings begin */
  long got = syscall(SYS_pread64, fd, &size, sizeof size, offsetof(struct control, rings_offset));
  struct control *control = got == sizeof size ? map_shared(fd, size, 0) : NULL;
  close_quietly(fd);
  return control;
}

static void *map_by_descriptor(size_t size, off_t offset) {
  int fd = open_shared(SHARED_MEMORY);
  void *ring = fd < 0 ? NULL : map_shared(fd, size, offset);
  close_quietly(fd);
  return ring;
}

/* Maps a ring without a descriptor. With an old size of 0, mremap maps a file again, from a page that is mapped
 * and as far as it is asked to. This goes from the control block to the offset in steps, so as never to take much
 * address space. */
static void *map_from_control(size_t size, off_t offset) {
  const off_t longest_step = 64 << 20;
  char *page = (char *)session.control;
  for (off_t at = 0; at < offset;) {
    off_t step = MIN(offset - at, longest_step);
    char *mapping = (char *)syscall(SYS_mremap, page, 0, step + size, MREMAP_MAYMOVE);
    if (at) syscall(SYS_munmap, page, size);
    if (mapping == MAP_FAILED) return NULL;
    syscall(SYS_munmap, mapping, step);
    page = mapping + step;
    at += step;
  }
  return page;
}

/* A seccomp filter may kill a process for opening a file, so under one the descriptor is tried last.
 * Elsewhere it is tried first, because emulators lack that use of mremap. */
void *os_map_ring(size_t size, uint64_t offset) {
  void *ring;
  if (prctl(PR_GET_SECCOMP) > 0)
    ring = map_from_control(size, offset) ?: map_by_descriptor(size, offset);
  else
    ring = map_by_descriptor(size, offset) ?: map_from_control(size, offset);
  if (ring) madvise(ring, size, MADV_DONTFORK);
  return ring;
}

void os_unmap_ring(void *ring, size_t size) { munmap(ring, size); }

/* Locks the byte of the shared file whose offset is the process's ID, for ptirec to watch. The lock belongs to
 * the open file, which a mapping keeps open until the process exits or execs. */
enum sign_of_life os_show_life(uint32_t process) {
  struct flock lock = {.l_type = F_WRLCK, .l_start = process, .l_len = 1};
  int fd = open_shared(SHARED_MEMORY);
  bool locked = fd >= 0 && fcntl(fd, F_OFD_SETLK, &lock) == 0;
  void *page = locked ? map_shared(fd, 1, 0) : NULL;
  close_quietly(fd);
  if (!page) return shares_recorders_pids() ? SIGN_PID : SIGN_NONE;
  madvise(page, 1, MADV_DONTFORK);
  return SIGN_LOCK;
}
