/* corners SCENE: valid programs with unusual threads and lifetimes. */
#include "common.h"

#include <pthread.h>
#include <semaphore.h>

static struct world w;
static sem_t destroyed;
static int done;

static void together(int n, void *(*run)(void *), void (*meanwhile)(void)) {
  pthread_t threads[8];
  for (int i = 0; i < n; i++) CHECK(pthread_create(&threads[i], NULL, run, NULL));
  if (meanwhile) meanwhile();
  for (int i = 0; i < n; i++) pthread_join(threads[i], NULL);
}

static void *after_main(void *main_thread) {
  const cl_queue_properties plain[] = {CL_QUEUE_PROPERTIES, 0, 0};
  pthread_join((pthread_t)main_thread, NULL);
  w = world(0);
  w.queue = MAKE(clCreateCommandQueueWithProperties(w.context, w.device, plain, &made));
  tick(&w, 3, NULL);
  exit(total(&w) != 3);
}

static void *share_queue(void *unused) {
  for (int i = 0; i < 1500; i++) {
    cl_event event;
    tick(&w, 1, &event);
    CHECK(clWaitForEvents(1, &event));
    CHECK(clReleaseEvent(event));
  }
  return unused;
}

/* Each queue is released while it is busy, and each buffer's release looks at the queues of all threads. */
static void *pass_queues(void *unused) {
  struct world own = w;
  for (int i = 0; i < 300; i++) {
    cl_event event;
    own.queue = MAKE(clCreateCommandQueue(w.context, w.device, 0, &made));
    tick(&own, 2, &event);
    CHECK(clReleaseCommandQueue(own.queue));
    CHECK(clReleaseMemObject(MAKE(clCreateBuffer(w.context, 0, 4, NULL, &made))));
    CHECK(clWaitForEvents(1, &event));
    CHECK(clReleaseEvent(event));
  }
  return unused;
}

static void *keep_calling(void *unused) {
  cl_uint n;
  while (!__atomic_load_n(&done, __ATOMIC_ACQUIRE)) CHECK(clGetPlatformIDs(0, NULL, &n));
  return unused;
}

/* Each allocation stands in the way of environ, so that it has to move as it grows. */
static void grow_environment(void) {
  for (int i = 0; i < 6000; i++) {
    char *entry;
    if (asprintf(&entry, "V%d=1", i) < 0 || putenv(entry)) exit(99);
  }
  __atomic_store_n(&done, 1, __ATOMIC_RELEASE);
}

/* Says so once the other thread has had the time to fill its ring. */
static void let_it_stall(void) {
  usleep(200 * 1000);
  puts("stalled");
  fflush(stdout);
  __atomic_store_n(&done, 1, __ATOMIC_RELEASE);
}

static void CL_CALLBACK on_context(cl_context context, void *data) {
  (void)context, (void)data;
  sem_post(&destroyed);
}

static void CL_CALLBACK on_memory(cl_mem memory, void *data) {
  (void)memory, (void)data;
  sem_post(&destroyed);
}

/* As a static destructor would. */
static void clean_up(void) {
  tick(&w, 3, NULL);
  total(&w);
  CHECK(clSetContextDestructorCallback(w.context, on_context, NULL));
  release(&w);
  sem_wait(&destroyed);
}

/* Fills an out-of-order queue with commands that never run. */
static void backlog(void) {
  cl_event gate = MAKE(clCreateUserEvent(w.context, &made));
  cl_mem other = MAKE(clCreateBuffer(w.context, 0, 4, NULL, &made));
  for (int i = 0; i < 400; i++) CHECK(clEnqueueFillBuffer(w.queue, other, &i, 4, 0, 4, 1, &gate, NULL));
}

/* Lets go of a buffer that a command still needs, and waits for the buffer to die, with no further call. */
static void await_buffer(void) {
  cl_event gate = MAKE(clCreateUserEvent(w.context, &made));
  CHECK(clEnqueueFillBuffer(w.queue, w.total, &done, 4, 0, 4, 1, &gate, NULL));
  tick(&w, 1, NULL);
  CHECK(clFlush(w.queue));
  CHECK(clSetMemObjectDestructorCallback(w.total, on_memory, NULL));
  CHECK(clReleaseKernel(w.kernel));
  CHECK(clReleaseMemObject(w.total));
  CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
  sem_wait(&destroyed);
}

int main(int argc, char **argv) {
  const char *scene = argv[argc - 1];
  pthread_t thread;
  sem_init(&destroyed, 0, 0);
  if (is(scene, "main-ends-first")) {
    CHECK(pthread_create(&thread, NULL, after_main, (void *)pthread_self()));
    pthread_exit(NULL);
  }
  if (is(scene, "exit-handler")) atexit(clean_up);
  w = world(strstr(scene, "unordered") ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
  if (is(scene, "exit-handler")) tick(&w, 2, NULL), usleep(100 * 1000);
  if (is(scene, "shared-queue")) together(8, share_queue, NULL);
  if (is(scene, "passing-queues")) together(8, pass_queues, NULL);
  if (is(scene, "environment")) together(3, keep_calling, grow_environment);
  if (is(scene, "stall")) together(1, keep_calling, let_it_stall);
  if (strstr(scene, "unordered")) backlog();
  if (is(scene, "buffer") || is(scene, "buffer-unordered")) await_buffer(), _exit(0);
  for (int i = 0; is(scene, "leak") && i < 5; i++) MAKE(clCreateBuffer(w.context, 0, 4, NULL, &made));
  if (is(scene, "overtake-unordered")) _exit(total(&w));
}
