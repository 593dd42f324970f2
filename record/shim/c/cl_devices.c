/* Platforms, devices and contexts.
 *
 * Drivers hang, print or call the program's error callback on a query that they
 * do not support, so each of ours is gated on the device's version and extensions. */
#include "opencl.h"

#include <stdlib.h>

void *query(info_fn *get, void *handle, uint32_t name, size_t *size) {
  size_t n = 0;
  char *answer = get(handle, name, 0, NULL, &n) ? NULL : calloc(n + 1, 1);
  if (answer && n && get(handle, name, n, answer, NULL)) {
    free(answer);
    answer = NULL;
  }
  if (size) *size = answer ? n : 0;
  return answer;
}

uint64_t query_value(info_fn *get, void *handle, uint32_t name, size_t size) {
  uint64_t value = 0;
  return get(handle, name, size, &value, NULL) ? 0 : value;
}

/* A device's state is its sub-group query, if it has one, and its size is its warp or wavefront. */
static void find_simd_source(struct call *c, struct object *o, void *platform, const char *version) {
  info_fn *get = REAL(c->lib, clGetDeviceInfo);
  void *device = (void *)key_of(o);
  char *extensions = query(get, device, CL_DEVICE_EXTENSIONS, NULL);
  if (!extensions) return;
  if (version && strcmp(version, "OpenCL 2.1") >= 0 && query_value(get, device, CL_DEVICE_MAX_NUM_SUB_GROUPS, 4))
    o->state = REAL(c->lib, clGetKernelSubGroupInfo);
  else if (strstr(extensions, "cl_intel_subgroups") && REAL(c->lib, clGetExtensionFunctionAddressForPlatform))
    o->state = REAL(c->lib, clGetExtensionFunctionAddressForPlatform)(platform, "clGetKernelSubGroupInfoKHR");
  if (strstr(extensions, "cl_nv_device_attribute_query"))
    o->size = query_value(get, device, CL_DEVICE_WARP_SIZE_NV, 4);
  else if (o->backend == BACKEND_GPU && strstr(extensions, "cl_amd_device_attribute_query"))
    o->size = query_value(get, device, CL_DEVICE_WAVEFRONT_WIDTH_AMD, 4);
  free(extensions);
}

static void describe_device(struct call *c, struct object *o) {
  info_fn *get = REAL(c->lib, clGetDeviceInfo);
  void *device = (void *)key_of(o), *platform = QUERY_HANDLE(get, device, CL_DEVICE_PLATFORM);
  if (!find_typed(platform, TYPE_PLATFORM)) adopt(platform, TYPE_PLATFORM, o->backend);

  uint64_t units = query_value(get, device, CL_DEVICE_MAX_COMPUTE_UNITS, 4);
  uint64_t group = query_value(get, device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof(size_t));
  uint64_t memory = query_value(get, device, CL_DEVICE_GLOBAL_MEM_SIZE, 8);
  uint64_t resolution = query_value(get, device, CL_DEVICE_PROFILING_TIMER_RESOLUTION, sizeof(size_t));
  char *texts[] = {
      query(get, device, CL_DEVICE_NAME, NULL),
      query(get, device, CL_DEVICE_VENDOR, NULL),
      query(REAL(c->lib, clGetPlatformInfo), platform, CL_PLATFORM_NAME, NULL),
      query(get, device, CL_DEVICE_VERSION, NULL),
      query(get, device, CL_DRIVER_VERSION, NULL),
  };
  o->lenient = texts[2] && strcmp(texts[2], "Oclgrind") == 0;
  find_simd_source(c, o, platform, texts[3]);
  for (size_t i = 0; i < COUNT(texts); i++) {
    put_string(i, texts[i]);
    free(texts[i]);
  }
  DESCRIBE(TOPIC_DEVICE, o->id, key_of(o), o->backend, units, group, memory, resolution);
}

struct object *device_object(struct call *c, void *device) {
  struct object *o = find_typed(device, TYPE_DEVICE);
  if (!o) {
    lock_process();
    if (!(o = find_typed(device, TYPE_DEVICE))) o = adopt(device, TYPE_DEVICE, NO_BACKEND);
    unlock_process();
  }
  if (o && !o->backend) {
    uint64_t type = query_value(REAL(c->lib, clGetDeviceInfo), device, CL_DEVICE_TYPE, 8);
    o->backend = type & CL_DEVICE_TYPE_GPU ? BACKEND_GPU : type & CL_DEVICE_TYPE_CPU ? BACKEND_CPU : BACKEND_ACCELERATOR;
  }
  uint32_t none = 0;
  if (o && !LOAD(o->id) && CAS(o->id, &none, new_id())) describe_device(c, o);
  return o;
}

uint64_t simd_width(struct call *c, struct object *device, void *kernel, uint32_t dims, const size_t *local) {
  if (!device) return 0;
  clGetKernelSubGroupInfo_fn *sub_group_info = device->state;
  uint64_t key = mix(mix(0, c->kernel), device->id);
  for (uint32_t d = 0; sub_group_info && local && d < dims; d++) key = mix(key, local[d]);
  struct object *known = cached(SIMD_WIDTHS, key);
  if (!known || LOAD(known->id)) return known ? known->size : 0;

  self.laboured = true;
  size_t width = 0, any[3] = {1, 1, 1};
  if (sub_group_info && dims)
    sub_group_info(kernel, (void *)key_of(device), CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, dims * sizeof *any,
                   local && local[0] ? (void *)local : any, sizeof width, &width, NULL);
  if (!width) width = device->size;
  if (!width)
    REAL(c->lib, clGetKernelWorkGroupInfo)(kernel, (void *)key_of(device), CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
                                           sizeof width, &width, NULL);
  known->size = width;
  STORE(known->id, 1);
  return width;
}

void devices_listed(struct call *c, void *platform, uint64_t type, uint32_t room, void **devices, uint32_t *count) {
  uint32_t n = 0;
  if (c->status || !devices) return;
  if (count)
    n = *count;
  else
    REAL(c->lib, clGetDeviceIDs)(platform, type, 0, NULL, &n);
  for (uint32_t i = MIN(n, room); i-- > 0;) {
    struct object *o = device_object(c, devices[i]);
    if (o) c->backend = o->backend;
  }
}

void devices_split(struct call *c, void *parent, void *properties, uint32_t room, void **devices, uint32_t *count) {
  uint32_t n = 0;
  if (c->status || !devices) return;
  if (count)
    n = *count;
  else
    ((clCreateSubDevices_fn *)c->lib->fn[c->function])(parent, properties, 0, NULL, &n);
  for (uint32_t i = 0; i < MIN(n, room); i++) created(c, devices[i], TYPE_DEVICE, 0);
}

void context_created(struct call *c, void *context) {
  size_t size;
  if (c->status || !context) return;
  void **devices = query(REAL(c->lib, clGetContextInfo), context, CL_CONTEXT_DEVICES, &size);
  for (size_t i = size / sizeof *devices; i-- > 0;) {
    struct object *o = device_object(c, devices[i]);
    if (o) c->backend = o->backend;
  }
  free(devices);
}

void wrap_extension(struct call *c, void *platform, const char *name, void **address) {
  int function = *address ? function_named(name) : -1;
  if (function >= 0) *address = thunk_for(library_variant(c->lib, platform), function, *address);
  else *address = counting_thunk(name, *address);
}
