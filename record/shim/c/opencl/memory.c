/* The sizes of transfers and of memory objects. */
#include "opencl.h"

#include <stdlib.h>

uint64_t volume(const size_t *region) {
  return has_items(region, 3) ? (uint64_t)region[0] * region[1] * region[2] : 0;
}

uint64_t image_bytes(struct call *c, void *image, const size_t *region) {
  return volume(region) * query_value(REAL(c->lib, clGetImageInfo), image, CL_IMAGE_ELEMENT_SIZE, sizeof(size_t));
}

static uint64_t memory_size(struct call *c, void *memory) {
  return query_value(REAL(c->lib, clGetMemObjectInfo), memory, CL_MEM_SIZE, sizeof(size_t));
}

uint64_t owned_size(struct call *c, void *memory) {
  bool view = QUERY_HANDLE(REAL(c->lib, clGetMemObjectInfo), memory, CL_MEM_ASSOCIATED_MEMOBJECT);
  return view ? 0 : memory_size(c, memory);
}

uint64_t objects_size(struct call *c, uint32_t count, void **objects) {
  uint64_t total = 0;
  if (!has_items(objects, count)) return 0;
  for (uint32_t i = 0; i < count; i++) total += memory_size(c, objects[i]);
  return total;
}

/* A size that is absent or 0 means the whole allocation. */
uint64_t allocations_size(uint32_t count, void **pointers, const size_t *sizes) {
  uint64_t total = 0;
  if (!has_items(pointers, count)) return 0;
  bool has_sizes = has_items(sizes, count);
  for (uint32_t i = 0; i < count; i++) {
    struct object *o = find(pointers[i]);
    if (has_sizes && sizes[i])
      total += sizes[i];
    else if (is_held(o, TYPE_ALLOCATION))
      total += o->size;
  }
  return total;
}

/* An unmap names only the address, so the size of each mapping is remembered. A memory object's entry in MAPPINGS
 * has the list of them as its state, newest first. If several have one address, an unmap is taken to end the newest. */
struct mapping {
  struct mapping *next;
  void *address;
  uint64_t size;
  uint64_t count; /* of equal ones in a row, since some programs never unmap */
};

uint64_t mapped(void *memory, void *address, uint64_t size) {
  struct object *entry = cached(MAPPINGS, (uintptr_t)memory);
  if (!entry) return size;
  lock_process();
  struct mapping *newest = entry->state;
  bool repeats = newest && newest->address == address && newest->size == size;
  if (repeats) newest->count++;
  struct mapping *fresh = repeats ? NULL : malloc(sizeof *fresh);
  if (fresh) {
    *fresh = (struct mapping){newest, address, size, 1};
    STORE(entry->state, fresh);
  }
  unlock_process();
  return size;
}

uint64_t unmapped(void *memory, void *address) {
  struct object *entry = lookup(MAPPINGS, (uintptr_t)memory);
  if (!entry) return 0;
  lock_process();
  struct mapping *first = entry->state;
  struct mapping **link = &first;
  while (*link && (*link)->address != address) link = &(*link)->next;
  struct mapping *found = *link;
  uint64_t size = found ? found->size : 0;
  if (found) found->count--;
  bool ended = found && found->count == 0;
  if (ended) *link = found->next;
  STORE(entry->state, first);
  unlock_process();
  if (ended) free(found);
  return size;
}

/* Memory may be released while it is mapped. */
void memory_ending(struct call *c) {
  struct object *entry = lookup(MAPPINGS, key_of(&c->hook.last));
  if (!entry) return;
  lock_process();
  struct mapping *first = SWAP(entry->state, NULL);
  unlock_process();
  for (struct mapping *m = first, *next; m; m = next) {
    next = m->next;
    free(m);
  }
}

/* Counts the allocations as released. If there is a callback, the program frees them itself, by calls that we see. */
void svm_free_enqueued(struct call *c, uint32_t count, void **pointers, void *callback) {
  callback_registered(c);
  if (c->status || callback || !has_items(pointers, count)) return;
  for (uint32_t i = 0; i < count; i++) {
    clear_hook(c);
    releasing(c, find(pointers[i]), TYPE_ALLOCATION);
    if (c->hook.last.type) memory_ending(c);
    released(c);
  }
}
