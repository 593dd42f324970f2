/* The sizes and directions of transfers. */
#include "level_zero.h"

/* The kinds of memory, as format.Direction numbers them. Each is the driver's number plus 1. */
enum { UNKNOWN_TO_DRIVER = 1, ON_HOST, ON_DEVICE, SHARED };

static unsigned kind_of(struct library *lib, void *context, void *pointer) {
  if (pointer == ZE_IMAGE) return ON_DEVICE;
  struct ze_allocation_properties p = {.type = ZE_ALLOCATION_PROPERTIES};
  if (ZE(lib, zeMemGetAllocProperties, context, pointer, &p, NULL)) return 0;
  /* The one newer kind is host memory that was imported. */
  return p.kind < SHARED ? p.kind + 1 : ON_HOST;
}

/* A fill has no source. */
void ze_foreign_copy_shape(struct call *c, struct command *command, void *to, void *context, void *from) {
  struct ze_list *list = ze_state(c->subject, TYPE_COMMANDS);
  if (!list) return;
  struct ze_context *own = list->context;
  unsigned source = from ? kind_of(own->lib, context ? context : own->handle, from) : 0;
  unsigned destination = kind_of(own->lib, own->handle, to);
  if (destination && (source || !from)) command->flags |= (source << 4 | destination) << DIRECTION_SHIFT;
}

void ze_copy_shape(struct call *c, struct command *command, void *to, void *from) {
  ze_foreign_copy_shape(c, command, to, NULL, from);
}

static uint64_t at_least_1(uint64_t n) { return n ? n : 1; }

/* A flat region has the depth 0. */
uint64_t ze_volume(const struct ze_region *region) {
  region = ZE_READ(region);
  return (uint64_t)region->width * at_least_1(region->height) * at_least_1(region->depth);
}

/* The table is indexed by ze_image_format_layout_t. The media formats, many of them planar, have no one size. */
static uint64_t pixel_bytes(const struct ze_image_desc *desc) {
  static const uint8_t sizes[] = {1, 2, 4, 2, 4, 4, 8, 8, 16, 4, 4, 2, 2, 2, [43] = 3, 6, 12};
  return desc->layout < COUNT(sizes) ? sizes[desc->layout] : 0;
}

uint64_t ze_image_size(const struct ze_image_desc *desc) {
  enum { IMAGE_1D, IMAGE_1D_ARRAY, IMAGE_2D, IMAGE_2D_ARRAY, IMAGE_3D };
  desc = ZE_READ(desc);
  uint64_t size = pixel_bytes(desc) * desc->width;
  if (desc->kind >= IMAGE_2D && desc->kind <= IMAGE_3D) size *= at_least_1(desc->height);
  if (desc->kind == IMAGE_3D) size *= at_least_1(desc->depth);
  if (desc->kind == IMAGE_1D_ARRAY || desc->kind == IMAGE_2D_ARRAY) size *= at_least_1(desc->layers);
  return size;
}

struct image {
  uint64_t pixel, whole;
};

void ze_image_created(struct call *c, const struct ze_image_desc *desc, void **image) {
  struct image *i = ze_attach(ze_made(c, image), ZE_AN_IMAGE, sizeof *i);
  if (i) *i = (struct image){pixel_bytes(ZE_READ(desc)), ze_image_size(desc)};
}

uint64_t ze_image_bytes(void *image, const struct ze_region *region) {
  struct image *i = ze_state(find(image), TYPE_MEM);
  if (!i) return 0;
  return region ? i->pixel * ze_volume(region) : i->whole;
}
