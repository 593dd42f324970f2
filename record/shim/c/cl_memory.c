/* The sizes of transfers and of memory objects. The driver has accepted the arguments. */
#include "opencl.h"

uint64_t volume(const size_t *region) { return region ? (uint64_t)region[0] * region[1] * region[2] : 0; }

uint64_t image_bytes(struct call *c, void *image, const size_t *region) {
  return volume(region) * query_value(REAL(c->lib, clGetImageInfo), image, CL_IMAGE_ELEMENT_SIZE, sizeof(size_t));
}

static uint64_t memory_size(struct call *c, void *memory) {
  return query_value(REAL(c->lib, clGetMemObjectInfo), memory, CL_MEM_SIZE, sizeof(size_t));
}

uint64_t owned_size(struct call *c, void *image) {
  bool view = QUERY_HANDLE(REAL(c->lib, clGetMemObjectInfo), image, CL_MEM_ASSOCIATED_MEMOBJECT);
  return view ? 0 : memory_size(c, image);
}

/* An unmap names only the address, so the size of each mapping is remembered. */
uint64_t mapped(void *address, uint64_t size) {
  struct object *mapping = intern(MAPPINGS, (uintptr_t)address);
  if (mapping) STORE(mapping->size, size);
  return size;
}

uint64_t mapped_size(void *address) {
  struct object *mapping = lookup(MAPPINGS, (uintptr_t)address);
  return mapping ? LOAD(mapping->size) : 0;
}

/* A size that is absent or 0 means the whole object. */
uint64_t total_size(struct call *c, uint32_t count, void **objects, const size_t *sizes) {
  uint64_t total = 0;
  for (uint32_t i = 0; objects && i < count; i++) {
    struct object *o = find(objects[i]);
    if (sizes && sizes[i])
      total += sizes[i];
    else if (o)
      total += o->type == TYPE_MEM ? memory_size(c, objects[i]) : o->size;
  }
  return total;
}

/* With a callback, it is the program that frees them, by calls that we see. */
void svm_free_enqueued(struct call *c, uint32_t count, void **pointers, void *callback) {
  callback_registered(c);
  for (uint32_t i = 0; !c->status && !callback && i < count; i++) {
    c->hook.last.logged = false;
    releasing(c, find(pointers[i]), TYPE_ALLOCATION);
    released(c);
  }
}
