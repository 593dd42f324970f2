/* The loader's tables, drivers and devices. */
#include "level_zero.h"

#include <stdlib.h>

void *ze_attach(struct object *o, unsigned kind, size_t size) {
  struct object *home = o ? intern(ZE_STATES, mix(mix(0, key_of(o)), kind)) : NULL;
  if (!home) return NULL;
  void *state = LOAD(home->state), *fresh = state ? NULL : calloc(1, size);
  if (fresh && !CAS(home->state, &state, fresh)) free(fresh);
  return o->state = LOAD(home->state);
}

const void *ze_extension(const void *desc, uint32_t type) {
  const struct ze_base *link = ((const struct ze_base *)desc)->next;
  while (link && link->type != type) link = link->next;
  return link;
}

/* The caller's table is as long as its own headers made it. Fetching it again, into
 * blank room of ours, shows which entries are there without reading past its end. */
void ze_table_filled(struct call *c, uint32_t version, void **table, unsigned entries) {
  static const char tables_key;
  void *filled[512] = {0};
  if (c->status || ((zeGetGlobalProcAddrTable_fn *)c->lib->fn[c->function])(version, filled)) return;
  /* Our own calls must go the same way: the loader's exports do not work until its zeInit has been called. */
  struct library *lib = library_variant(c->lib, &tables_key);
  for (unsigned i = 0; lib && i < entries; i++)
    if (filled[i] && table[i] == filled[i]) table[i] = thunk_for(lib, c->function + 1 + i, filled[i]);
}

void ze_wrap_extension(struct call *c, void *driver, const char *name, void **address) {
  int function = !c->status && *address ? function_named(name) : -1;
  if (function >= 0) *address = thunk_for(library_variant(c->lib, driver), function, *address);
}

void ze_drivers_listed(struct call *c, const uint32_t *count, void **drivers) {
  for (uint32_t i = 0; !c->status && drivers && i < *count; i++)
    if (!find_typed(drivers[i], TYPE_PLATFORM)) adopt(drivers[i], TYPE_PLATFORM, NO_BACKEND);
}

static uint64_t total_memory(struct library *lib, void *device) {
  struct ze_memory_properties parts[8];
  uint32_t count = 0;
  uint64_t total = 0;
  if (ZE(lib, zeDeviceGetMemoryProperties, device, &count, NULL)) return 0;
  count = MIN(count, COUNT(parts));
  for (uint32_t i = 0; i < count; i++) parts[i] = (struct ze_memory_properties){.type = ZE_MEMORY_PROPERTIES};
  if (ZE(lib, zeDeviceGetMemoryProperties, device, &count, parts)) return 0;
  for (uint32_t i = 0; i < count; i++) total += parts[i].size;
  return total;
}

static void describe_device(struct library *lib, struct object *o, struct ze_device *d) {
  uint32_t api = 0;
  struct ze_driver_properties driver = {.type = ZE_DRIVER_PROPERTIES};
  if (d->driver) {
    (void)ZE(lib, zeDriverGetApiVersion, d->driver, &api);
    (void)ZE(lib, zeDriverGetProperties, d->driver, &driver);
  }
  /* Only the newer form gives the timer's exact rate; some drivers have it without owning to version 1.2. */
  struct ze_device_properties p = {.type = ZE_DEVICE_PROPERTIES_1_2};
  if (ZE(lib, zeDeviceGetProperties, d->handle, &p)) {
    p = (struct ze_device_properties){.type = ZE_DEVICE_PROPERTIES};
    (void)ZE(lib, zeDeviceGetProperties, d->handle, &p);
  }
  struct ze_compute_properties compute = {.type = ZE_COMPUTE_PROPERTIES};
  (void)ZE(lib, zeDeviceGetComputeProperties, d->handle, &compute);
  uint64_t memory = total_memory(lib, d->handle);

  o->backend = p.kind == ZE_GPU ? BACKEND_GPU : p.kind == ZE_CPU ? BACKEND_CPU : BACKEND_ACCELERATOR;
  d->resolution = p.resolution;
  d->bits = (p.clock_bits & 0xff) << 8 | (p.stamp_bits & 0xff);
  put_data(0, p.name, strnlen(p.name, sizeof p.name));
  DESCRIBE(TOPIC_ZE_DEVICE, d->id, key_of(o), o->backend,
           (uint64_t)p.slices * p.subslices_per_slice * p.units_per_subslice,
           compute.max_group_size, memory, p.resolution, p.vendor, api, driver.version);
}

struct ze_device *ze_device(struct call *c, void *handle, void *driver) {
  /* Unlike the process lock, this one may be held across the queries, so a device is never seen half described. */
  static struct lock describing;
  struct object *o = find_typed(handle, TYPE_DEVICE);
  if (o && LOAD(o->id)) return o->state;
  take_lock(&describing);
  if (!(o = find_typed(handle, TYPE_DEVICE))) o = adopt(handle, TYPE_DEVICE, NO_BACKEND);
  struct ze_device *d = ze_attach(o, ZE_A_DEVICE, sizeof *d);
  if (d && !o->id) {
    *d = (struct ze_device){.handle = handle, .driver = driver, .id = new_id()};
    describe_device(c->lib, o, d);
    STORE(o->id, d->id);
  }
  drop_lock(&describing);
  return d;
}

/* The call's subject is a driver, or the device whose parts these are. */
void ze_devices_listed(struct call *c, const uint32_t *count, void **devices) {
  struct ze_device *parent = ze_state(c->subject, TYPE_DEVICE);
  void *driver = parent ? parent->driver : c->subject ? (void *)key_of(c->subject) : NULL;
  for (uint32_t i = 0; !c->status && devices && i < *count; i++) {
    if (!ze_device(c, devices[i], driver) || c->backend) continue;
    c->backend = find(devices[i])->backend;
    if (c->subject) c->subject->backend = c->backend;
  }
}
