/* Reading a device's clock together with the host's, so that ptirec can make host times of its stamps. */
#include "level_zero.h"

#include <stdlib.h>

/* This many times brief_ticks is 10 ms, in which a clock drifts by under 1 us. */
enum { ANCHOR_AGE = 500 };

/* Where the kernel refuses to read the clock, Intel's driver submits a command and waits
 * behind all of the program's. The refusal, left in errno, is the only sign of that. */
static struct ze_anchor read_clock(struct library *lib, struct ze_device *device) {
  if (LOAD(device->clock_waits)) return (struct ze_anchor){0};
  uint64_t host = 0, ticks = 0;
  uint64_t before = os_raw_monotonic_ns();
  errno = 0;
  int32_t status = ZE(lib, zeDeviceGetGlobalTimestamps, device->handle, &host, &ticks);
  if (errno == EOPNOTSUPP) STORE(device->clock_waits, true);
  uint64_t after = os_raw_monotonic_ns();
  /* Older versions do not say which of the host's clocks the driver reads. */
  if (host < before || host > after) host = before + (after - before) / 2;
  return status ? (struct ze_anchor){0} : (struct ze_anchor){tick(), after - host, ticks};
}

/* Finds out whether a reading waits, while the device has nothing to wait for.
 * It takes two, because the first sets up much, which may change errno. */
static void try_clock(struct library *lib, struct ze_device *device) {
  if (session.host_only || SWAP(device->clock_tried, true)) return;
  read_clock(lib, device);
  read_clock(lib, device);
}

struct ze_clock *ze_clock_of(struct ze_context *context, struct ze_device *device) {
  struct ze_clock *clock = context->clocks;
  while (clock && clock->device != device) clock = clock->next;
  if (clock) return clock;
  clock = malloc(sizeof *clock);
  if (!clock) return NULL;
  try_clock(context->lib, device);
  *clock = (struct ze_clock){.next = context->clocks, .device = device};
  context->clocks = clock;
  return clock;
}

bool ze_refresh_anchor(struct ze_track *track, uint64_t now) {
  struct ze_clock *clock = track->clock;
  if (clock->asked && (int64_t)(now - clock->asked) < (int64_t)(ANCHOR_AGE * LOAD(session.control->brief_ticks)))
    return false;
  clock->anchor = read_clock(track->context->lib, clock->device);
  clock->asked = tick();
  return true;
}
