#include "shim.h"

/* Under --device-sample, this many of each kernel's first commands are all timed. */
enum { ALWAYS_TIMED = 32 };

/* Random, because a fixed stride would lock onto a periodic program. */
static bool one_in(uint32_t n) {
  if (!self.random) self.random = mix(tick(), self.id) | 1;
  self.random = self.random * 6364136223846793005u + 1442695040888963407u;
  return (self.random >> 32) * n >> 32 == 0;
}

bool start_command(struct command *command, unsigned function, uint32_t kernel) {
  *command = (struct command){.id = next_in_block(&self.commands, &session.control->next_command)};
  uint32_t n = session.control->device_sample;
  if (n <= 1) return true;
  struct object *count = intern(LAUNCH_COUNTS, (uint64_t)kernel << 16 | function);
  if (!count || (LOAD(count->size) < ALWAYS_TIMED && ADD(count->size, 1) <= ALWAYS_TIMED)) return true;
  if (!one_in(n)) return false;
  command->flags = COMMAND_SAMPLED;
  return true;
}

void put_command(const struct command *command, unsigned function, uint32_t kernel, enum outcome outcome) {
  put(HEADER(RECORD_COMMAND, outcome, function, kernel), command, sizeof *command / sizeof(uint64_t));
}

void put_stamps(uint64_t command, enum outcome outcome, uint64_t seen, const uint64_t stamps[4]) {
  put(HEADER(RECORD_STAMPS, outcome, 0, 0), WORDS(command, seen, stamps[0], stamps[1], stamps[2], stamps[3]));
}
