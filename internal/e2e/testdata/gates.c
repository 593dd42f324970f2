/* Many threads share one queue and one kernel, hold launches back with user events, and ask for callbacks.
 *
 *   gates ROUNDS [profiled]
 *
 * With "profiled" it does for itself what the recorder would: the queue is profiled, every launch has an
 * event, and its stamps are read. A crash in such a run, untraced, is the driver's. */
#include "common.h"

#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 32 };

static struct world w;
static int rounds, profiled;
static atomic_int callbacks;

static void read_stamps(cl_event event) {
  cl_ulong stamp;
  for (int i = 0; profiled && i < 4; i++)
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED + i, sizeof stamp, &stamp, NULL));
}

static void count(cl_event event, cl_int status, void *unused) {
  (void)event;
  (void)unused;
  CHECK(status);
  callbacks++;
}

static void count_and_release(cl_event event, cl_int status, void *unused) {
  CHECK(clReleaseEvent(event));
  count(event, status, unused);
}

/* Launches twice. The round's number picks who releases the first launch's event, and how the thread waits. */
static void play_round(int round) {
  const size_t one = 1;
  cl_event gate = MAKE(clCreateUserEvent(w.context, &made));
  cl_event gated, second;
  CHECK(clEnqueueNDRangeKernel(w.queue, w.kernel, 1, NULL, &one, NULL, 1, &gate, &gated));
  int callback_releases = round % 2;
  CHECK(clSetEventCallback(gated, CL_COMPLETE, callback_releases ? count_and_release : count, NULL));
  tick(&w, 1, profiled ? &second : NULL);
  CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK(clReleaseEvent(gate));
  if (round % 4 == 0) {
    CHECK(clWaitForEvents(1, &gated));
    read_stamps(gated);
  }
  if (!callback_releases) CHECK(clReleaseEvent(gated));
  if (round % 16 == 3) CHECK(clFinish(w.queue));
  if (profiled) CHECK(clReleaseEvent(second));
}

static void *play(void *unused) {
  for (int round = 0; round < rounds; round++) play_round(round);
  return unused;
}

int main(int argc, char **argv) {
  rounds = atoi(argv[1]);
  profiled = argc > 2;
  w = world(profiled ? CL_QUEUE_PROFILING_ENABLE : 0);
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, play, NULL));
  for (int i = 0; i < THREADS; i++) CHECK(pthread_join(threads[i], NULL));
  printf("total %d\n", total(&w));
  /* A driver may run a callback after the wait for its command has returned. */
  while (callbacks < THREADS * rounds) usleep(1000);
  release(&w);
}
