/* Calls that the program makes while another of its calls has not returned. */
#include "common.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

static struct world w;
static cl_event gate;
static sigjmp_buf escape;
static volatile sig_atomic_t handled;

static void print_properties(void) {
  cl_command_queue_properties flags;
  CHECK(clGetCommandQueueInfo(w.queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
  printf("properties %d\n", (int)flags);
}

__attribute__((noinline)) static void print_from_deep_in_the_stack(void) {
  volatile char padding[1 << 16];
  padding[0] = 0;
  print_properties();
  (void)padding[0];
}

static void leave_by_exit(int signal) { exit(signal != SIGUSR1); }
static void leave_by_jump(int signal) { siglongjmp(escape, signal); }

static void call_and_return(int signal) {
  print_properties();
  handled = signal;
}

static void *interrupt_then_open_gate(void *waiter) {
  usleep(200000);
  pthread_kill(*(pthread_t *)waiter, SIGUSR1);
  while (!handled) usleep(1000);
  CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
  return NULL;
}

int main(int argc, char **argv) {
  const char *scene = argc > 1 ? argv[1] : "";
  static pthread_t waiter, interrupter;
  w = world(0);
  gate = MAKE(clCreateUserEvent(w.context, &made));
  /* PoCL spins on a user event with its lock held, and sleeps on a marker. */
  cl_event marker;
  CHECK(clEnqueueMarkerWithWaitList(w.queue, 1, &gate, &marker));
  if (is(scene, "exit")) atexit(print_properties);
  signal(SIGUSR1, is(scene, "exit") ? leave_by_exit : is(scene, "jump") ? leave_by_jump : call_and_return);
  waiter = pthread_self();
  CHECK(pthread_create(&interrupter, NULL, interrupt_then_open_gate, &waiter));
  if (sigsetjmp(escape, 1))
    print_from_deep_in_the_stack();
  else
    CHECK(clWaitForEvents(1, &marker));
}
