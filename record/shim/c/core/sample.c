/* Which commands --device-sample times. */
#include "shim.h"

/* This many of each kernel's first commands are all timed. */
enum { ALWAYS_TIMED = 32 };

/* The choice is random, because a fixed stride could keep hitting the same launch of a periodic program. */
static bool one_in(uint32_t n) {
  if (!self.random) self.random = mix(tick(), self.id) | 1;
  self.random = self.random * 6364136223846793005u + 1442695040888963407u;
  return (self.random >> 32) * n >> 32 == 0;
}

bool sample(struct command *command, unsigned function, uint32_t kernel) {
  struct object *count = cached(LAUNCH_COUNTS, (uint64_t)kernel << 16 | function);
  if (!count) return true;
  if (LOAD(count->size) < ALWAYS_TIMED && ADD(count->size, 1) <= ALWAYS_TIMED) return true;
  if (!one_in(session.control->device_sample)) return false;
  command->flags = COMMAND_SAMPLED;
  return true;
}
