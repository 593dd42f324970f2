/* Picks the moves, and starts the threads and the children. random.h says what the program is for. */
#include "random.h"

#include <pthread.h>
#include <sys/wait.h>

enum { MOVES = 400, THREADS = 3 };

cl_platform_id platform;
cl_device_id device;
cl_context context, other_context;
cl_program program;
bool on_pocl;
unsigned char pattern[BYTES];

static const char *source =
    "kernel void stir(global uint *words, uint salt, local uint *scratch) {"
    "  scratch[get_local_id(0)] = 31 * words[get_global_id(0)];"
    "  words[get_global_id(0)] = scratch[get_local_id(0)] + salt;"
    "}";

/* Under --conditional-collection, the last character says whether calls are recorded. */
static char collection[] = "PTI_ENABLE_COLLECTION=1";

static void switch_collection(void) {
  if (!me->alone) return;
  settle();
  collection[strlen(collection) - 1] ^= 1;
  say("\n%s", collection);
}

/* The handlers make calls only for fork_and_ask, and not for the first fork or one of the driver's. */
static __thread bool forking;

static void in_fork_handler(void) {
  if (forking) ask_platform();
}

static void await_child(pid_t child) {
  int status;
  CHECK(waitpid(child, &status, 0) != child);
  CHECK(status);
}

/* Parent and child share the player, so the child waits on this pipe until the parent's handler is done with it. */
static __thread int parent_is_ready[2];

static void in_child_handler(void) {
  char byte;
  if (forking) CHECK(read(parent_is_ready[0], &byte, 1) != 1);
  in_fork_handler();
}

static void fork_and_ask(void) {
  bool with_handlers = one_in(2);
  say("\n%s", with_handlers ? "fork" : "_Fork");
  CHECK(pipe(parent_is_ready));
  forking = true;
  pid_t child = with_handlers ? fork() : _Fork();
  if (child == 0) {
    if (!with_handlers) in_child_handler();
    for (int i = 0; i < 4; i++) ask_platform();
    _exit(0);
  }
  forking = false;
  CHECK(write(parent_is_ready[1], "", 1) != 1);
  await_child(child);
  close(parent_is_ready[0]);
  close(parent_is_ready[1]);
}

static void play_in_threads(void);

/* A weight is less than 100. */
static const struct {
  void (*make)(void);
  unsigned weight;
} moves[] = {
    {make_queue, 20},        {make_buffer, 20},       {make_sub_buffer, 6},    {make_image, 8},
    {make_sampler, 4},       {make_kernel, 10},       {make_program, 1},       {make_gate, 12},
    {retain_and_release, 8}, {release_one, 8},        {watch_event, 16},       {open_gates, 4},
    {settle, 8},             {switch_queue, 20},      {wait_for_events, 8},    {synchronize, 12},
    {transfer, 60},          {transfer_image, 24},    {map, 8},                {launch, 40},
    {share_memory, 6},       {hold_back, 10},         {abandon_context, 6},    {abandon_buffer, 4},
    {ask_platform, 4},       {ask_context, 4},        {ask_memory, 8},         {ask_kernel, 6},
    {ask_any_queue, 12},     {ask_any_event, 24},     {switch_collection, 4},  {fork_and_ask, 3},
    {play_in_threads, 2},
};

/* Tries moves until one passes a test that favours those of more weight. */
static void make_a_move(void) {
  unsigned i = below(COUNT(moves));
  while (below(100) >= moves[i].weight) i = below(COUNT(moves));
  moves[i].make();
}

/* Plays on a queue that the player has one reference to, and releases all that it made. */
static void play(int count) {
  for (int i = 0; i < SLOTS; i++) {
    make_buffer();
    make_kernel();
  }
  for (int i = 0; i < count; i++) make_a_move();
  settle();
  for (enum kind kind = 0; kind < KINDS; kind++)
    for (int i = 0; i < SLOTS; i++) drop(kind, me->objects[kind][i]);
  drop(QUEUE, me->queue);
  await_callbacks(&me->destructors);
}

static void *play_in_thread(void *player) {
  me = player;
  play(MOVES / 8);
  return NULL;
}

/* The threads all begin on this player's queue. */
static void play_in_threads(void) {
  if (!me->alone) return;
  settle();
  struct player *players[THREADS];
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) {
    players[i] = new_player(below(-1));
    players[i]->queue = me->queue;
    CALL(clRetainCommandQueue, me->queue);
    CHECK(pthread_create(&threads[i], NULL, play_in_thread, players[i]));
  }
  for (int i = 0; i < THREADS; i++) {
    CHECK(pthread_join(threads[i], NULL));
    say("\nthread %d%s\nend of thread", i, players[i]->transcript);
  }
}

static void start_and_play(int count) {
  char name[256];
  CHECK(CALL(clGetPlatformIDs, 1, &platform, NULL));
  CHECK(CALL(clGetPlatformInfo, platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
  on_pocl = is(name, "Portable Computing Language");
  CHECK(CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
  other_context = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
  program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
  CHECK(CALL(clBuildProgram, program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL));
  me->queue = CREATE(clCreateCommandQueue, context, device, 0);
  play(count);
  CALL(clReleaseProgram, program);
  CALL(clReleaseContext, other_context);
  CALL(clReleaseContext, context);
}

int main(int argc, char **argv) {
  CHECK(argc != 2);
  me = new_player(strtoull(argv[1], NULL, 10));
  me->alone = true;
  for (int i = 0; i < BYTES; i++) pattern[i] = below(256);
  putenv(collection);
  pthread_atfork(in_fork_handler, in_fork_handler, in_child_handler);

  /* A child that is forked before the driver has started can do all that its parent can. */
  if (one_in(4)) {
    pid_t child = one_in(2) ? fork() : _Fork();
    if (child == 0) {
      start_and_play(MOVES / 4);
      _exit(0);
    }
    await_child(child);
    memset(me->objects, 0, sizeof me->objects);
  }
  say("\n%s", collection);
  start_and_play(MOVES);
  puts(me->transcript);
}
