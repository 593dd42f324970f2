/* Finding out whether memory is readable. memory.h says why. */
#include "shim.h"

#include <sys/syscall.h>

uintptr_t readable_pages[1 << PAGE_CACHE_BITS];

/* The kernel reads the new signal mask before it sees that "how" is invalid, so this call changes
 * nothing. Unlike process_vm_readv it is allowed by every sandbox, since libc cannot do without it. */
static bool os_page_is_readable(uintptr_t address) {
  enum { INVALID_HOW = -1, MASK_BYTES = 8 };
  uintptr_t page = address & -(uintptr_t)PAGE_BYTES;
  int saved = errno;
  syscall(SYS_rt_sigprocmask, INVALID_HOW, page + PAGE_BYTES - MASK_BYTES, NULL, MASK_BYTES);
  bool faults = errno == EFAULT;
  errno = saved;
  return !faults;
}

static size_t rest_of_page(uintptr_t address) { return PAGE_BYTES - address % PAGE_BYTES; }

size_t readable_bytes(const void *data, size_t size) {
  size_t done = 0;
  while (data && done < size && os_page_is_readable((uintptr_t)data + done)) done += rest_of_page((uintptr_t)data + done);
  return MIN(done, size);
}

static bool page_was_readable(uintptr_t address) {
  uintptr_t last = address | (PAGE_BYTES - 1);
  uintptr_t *first = &readable_pages[page_cache_index(address)], *second = &readable_pages[page_cache_index(address) ^ 1];
  if (*first == last || *second == last) return true;
  if (!os_page_is_readable(address)) return false;
  if (*first) *second = *first;
  *first = last;
  return true;
}

bool readable_slowly(const void *data, size_t size) {
  /* Longer data may reach far past its variable, into a page that has been unmapped since. */
  enum { SHORT = 256 };
  if (!size || size > SHORT) return readable_bytes(data, size) == size;
  return page_was_readable((uintptr_t)data) && page_was_readable((uintptr_t)data + size - 1);
}

NO_SANITIZE size_t readable_length(const char *text, size_t most) {
  size_t length = 0;
  for (; text && length < most; length++) {
    bool new_page = length == 0 || (uintptr_t)(text + length) % PAGE_BYTES == 0;
    if ((new_page && !os_page_is_readable((uintptr_t)(text + length))) || !text[length]) break;
  }
  return length;
}

size_t peek(void *to, const void *from, size_t size) {
  size = readable_bytes(from, size);
  copy_unsanitized(to, from, size);
  return size;
}

size_t peek_pairs(uint64_t to[MAX_LIST_WORDS], const void *list) {
  size_t words = peek(to, list, MAX_LIST_WORDS * sizeof *to) / sizeof *to;
  for (size_t i = 0; i < words; i += 2)
    if (!to[i]) return i + 1;
  return 0;
}
