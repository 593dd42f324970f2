/* Forks of every kind, and fork handlers that are registered before the first call, as a
 * library's constructor does. Each scene prints how many times it called clGetPlatformIDs. */
#include "common.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static int *visits; /* shared with the children */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void visit(void) {
  cl_uint count;
  CHECK(clGetPlatformIDs(0, NULL, &count));
  __atomic_add_fetch(visits, 1, __ATOMIC_RELAXED);
}

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }
static void edit_environment(void) { setenv("OMP_NUM_THREADS", "1", 1); }

static pid_t raw_clone(void) { return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0); }

static void in_child(pid_t (*make_child)(void), void (*work)(void)) {
  int status;
  pid_t pid = make_child();
  if (pid == 0) {
    work();
    _exit(0);
  }
  CHECK(waitpid(pid, &status, 0) != pid || status);
}

static void on_thread(void *(*work)(void *)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, work, NULL));
  CHECK(pthread_join(thread, NULL));
}

static void *visit_locked(void *unused) {
  lock();
  visit();
  unlock();
  return unused;
}

static void *start_many_threads(void *unused) {
  for (int i = 0; i < 500; i++) on_thread(visit_locked);
  return unused;
}

static void *fork_and_visit(void *unused) {
  in_child(fork, visit);
  return unused;
}

/* The thread that forked is the second of its process to make a call. */
static void visit_on_another_thread_first(void) {
  on_thread(visit_locked);
  visit();
}

/* The child's only thread ends without a call, and must not close its parent's ring. */
static void *fork_and_end_thread(void *unused) {
  int status;
  visit();
  pid_t pid = _Fork();
  if (pid == 0) return unused;
  CHECK(waitpid(pid, &status, 0) != pid || status);
  usleep(200000);
  visit();
  return unused;
}

int main(int argc, char **argv) {
  const char *scene = argc > 1 ? argv[1] : "";
  visits = mmap(NULL, sizeof *visits, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (is(scene, "handlers-lock")) pthread_atfork(lock, unlock, unlock);
  if (is(scene, "handlers-call")) pthread_atfork(visit, visit, visit);
  if (is(scene, "handler-setenv")) pthread_atfork(NULL, NULL, edit_environment);
  visit();

  if (is(scene, "handlers-lock")) {
    pthread_t starter;
    CHECK(pthread_create(&starter, NULL, start_many_threads, NULL));
    for (int i = 0; i < 100; i++) in_child(fork, visit);
    CHECK(pthread_join(starter, NULL));
  }
  if (is(scene, "handlers-call") || is(scene, "handler-setenv")) {
    in_child(fork, visit);
    on_thread(fork_and_visit);
  }
  if (is(scene, "_Fork")) in_child(_Fork, visit);
  if (is(scene, "_Fork-thread")) in_child(_Fork, visit_on_another_thread_first);
  if (is(scene, "_Fork-ends")) on_thread(fork_and_end_thread);
  if (is(scene, "clone")) in_child(raw_clone, visit);
  visit();
  printf("%d\n", *visits);
}
