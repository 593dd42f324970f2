/* family SCENE: ways to make calls from other processes and threads. A "visit" is one clGetDeviceInfo. */
#include "common.h"

#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>

static struct world w;

static void *visit(void *unused) {
  cl_uint units;
  CHECK(clGetDeviceInfo(w.device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
  return unused;
}

static void work(void) {
  w = world(0);
  tick(&w, 3, NULL);
  CHECK(clFinish(w.queue));
}

static void reap(void) {
  for (int status; wait(&status) > 0;) CHECK(status);
}

static void *crowd(void *unused) {
  struct world own = w;
  cl_event event;
  own.queue = MAKE(clCreateCommandQueue(w.context, w.device, 0, &made));
  own.kernel = MAKE(clCreateKernel(w.program, "tick", &made));
  for (int i = 0; i < 50; i++) {
    for (int j = 0; j < 600; j++) CHECK(clSetKernelArg(own.kernel, 0, sizeof w.total, &w.total));
    tick(&own, 1, NULL);
    tick(&w, 1, &event); /* a queue that all share */
    CHECK(clWaitForEvents(1, &event));
    CHECK(clReleaseEvent(event));
  }
  CHECK(clFinish(own.queue));
  CHECK(clReleaseKernel(own.kernel));
  CHECK(clReleaseCommandQueue(own.queue));
  return unused;
}

int main(int argc, char **argv) {
  const char *scene = argc > 1 ? argv[1] : "";
  char *again[] = {argv[0], "alone", NULL};
  pid_t pid;
  pthread_t threads[32];
  if (is(scene, "fork-first")) {
    pid = fork();
    work();
    if (pid) reap();
    return 0;
  }
  if (is(scene, "no-descriptors")) closefrom(3);
  work();
  if (is(scene, "fork")) {
    tick(&w, 2, NULL); /* pending in both processes */
    if (!fork()) exit(visit(NULL) != NULL);
    CHECK(clFinish(w.queue));
  } else if (is(scene, "exec")) {
    execv(argv[0], again);
  } else if (is(scene, "system")) {
    setenv("SELF", argv[0], 1);
    CHECK(system("\"$SELF\" no-descriptors"));
  } else if (is(scene, "spawn")) {
    CHECK(posix_spawn(&pid, argv[0], NULL, NULL, again, environ));
  } else if (is(scene, "no-descriptors")) {
    closefrom(3);
    pthread_create(threads, NULL, visit, NULL);
    pthread_join(threads[0], NULL);
  } else if (is(scene, "threads")) {
    for (int i = 0; i < 5000; i++) {
      CHECK(pthread_create(threads, NULL, visit, NULL));
      pthread_join(threads[0], NULL);
    }
  } else if (is(scene, "processes")) {
    for (int i = 0; i < 1000; i++) {
      if (!fork()) _exit(visit(NULL) != NULL);
      if (i % 8 == 0) reap();
    }
  } else if (is(scene, "crowd")) {
    for (int i = 0; i < 32; i++) CHECK(pthread_create(&threads[i], NULL, crowd, NULL));
    for (int i = 0; i < 32; i++) pthread_join(threads[i], NULL);
    printf("total %d\n", total(&w));
  } else if (is(scene, "daemon") || is(scene, "idle-daemon")) {
    /* The daemon visits, lets its parent end, and visits again once stdin is closed. */
    int ready[2];
    char byte;
    CHECK(pipe(ready));
    if (fork()) return read(ready[0], &byte, 1) != 1;
    setsid();
    if (is(scene, "daemon")) visit(NULL);
    if (write(ready[1], "", 1) != 1) _exit(99);
    closefrom(1);
    while (read(0, &byte, 1) > 0) {
    }
    _exit(visit(NULL) != NULL);
  }
  reap();
}
