/* A player's random numbers, its transcript, and the callbacks that it waits for. */
#include "random.h"

#include <stdarg.h>
#include <sys/mman.h>

__thread struct player *me;

/* The memory is shared, so that a forked child writes its part of the transcript in place. */
struct player *new_player(uint64_t seed) {
  struct player *player = mmap(NULL, sizeof *player, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(player == MAP_FAILED);
  player->random = seed;
  return player;
}

/* This is the SplitMix64 generator. */
unsigned below(unsigned n) {
  me->random += 0x9e3779b97f4a7c15;
  uint64_t z = me->random;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return (z ^ z >> 31) % n;
}

void say(const char *format, ...) {
  va_list args;
  va_start(args, format);
  me->written += vsnprintf(me->transcript + me->written, sizeof me->transcript - me->written, format, args);
  va_end(args);
  CHECK(me->written >= sizeof me->transcript);
}

/* Prints the first bytes, and an FNV hash of them all. */
void say_bytes(const void *bytes, size_t size) {
  const unsigned char *byte = bytes;
  uint32_t hash = 2166136261;
  say(" ");
  for (size_t i = 0; i < size; i++) {
    hash = (hash ^ byte[i]) * 16777619;
    if (i < 24) say("%02x", byte[i]);
  }
  say(" hash %08x", hash);
}

/* A driver's errno varies after a call that may wait for a thread or open a file. */
static bool errno_is_stable(const char *function) {
  const char *prefixes[] = {"clGet", "clRetain", "clSetKernel", "clCreateSampler", "clCreateUserEvent"};
  for (size_t i = 0; i < COUNT(prefixes); i++)
    if (strncmp(function, prefixes[i], strlen(prefixes[i])) == 0) return true;
  return false;
}

cl_int answered(const char *function, cl_int status) {
  int left = errno;
  say("\n%s %d", function, status);
  if (errno_is_stable(function)) say(" errno %d", left);
  return status;
}

/* Returns the place for a callback's results. The caller counts it once the driver has accepted the callback. */
struct callback *next_callback(struct callbacks *all, const char *name) {
  CHECK(all->count == MOST_CALLBACKS);
  all->list[all->count] = (struct callback){.name = name};
  return &all->list[all->count];
}

/* A driver may run a callback some time after the wait for its command. One that never comes ends the program. */
void await_callbacks(struct callbacks *all) {
  for (struct callback *c = all->list; c < all->list + all->count; c++) {
    for (int waited_ms = 0; !c->runs && waited_ms < 30000; waited_ms++) usleep(1000);
    say("\n%s %d in a callback with status %d that ran %d times", c->name, c->answer, c->status, c->runs);
    CHECK(!c->runs);
  }
  all->count = 0;
}
