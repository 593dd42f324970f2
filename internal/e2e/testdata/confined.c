/* A program that gives up rights, and then calls clGetPlatformIDs on a new thread and in a child. */
#include "common.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void filter(int call, unsigned verdict) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, verdict),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof steps / sizeof *steps, steps}));
}

static void *visit(void *unused) {
  cl_uint count;
  clGetPlatformIDs(0, NULL, &count);
  return unused;
}

static void visit_in_child(void) {
  int status;
  if (fork() == 0) _exit(visit(NULL) != NULL);
  CHECK(wait(&status) < 0 || status);
}

/* Forty threads at once, so that their rings lie far into the shared memory. */
static void *visit_with_others(void *barrier) {
  visit(NULL);
  pthread_barrier_wait(barrier);
  return NULL;
}

static void visit_on_threads(void) {
  pthread_t threads[40];
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, NULL, 40);
  for (int i = 0; i < 40; i++) CHECK(pthread_create(&threads[i], NULL, visit_with_others, &barrier));
  for (int i = 0; i < 40; i++) CHECK(pthread_join(threads[i], NULL));
}

int main(int argc, char **argv) {
  const char *scene = argc > 1 ? argv[1] : "";
  if (is(scene, "no-peeking")) {
    filter(SYS_process_vm_readv, SECCOMP_RET_ERRNO | EPERM);
    struct world w = world(0);
    const cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, 0, 0};
    w.queue = MAKE(clCreateCommandQueueWithProperties(w.context, w.device, list, &made));
    tick(&w, 3, NULL);
    printf("%d\n", total(&w));
    return 0;
  }
  if (is(scene, "setuid")) CHECK(setgid(65534) || setuid(65534));
  if (is(scene, "namespaces")) CHECK(unshare(CLONE_NEWUSER | CLONE_NEWNET));
  visit(NULL);
  if (is(scene, "chroot")) CHECK(chroot("."));
  if (is(scene, "no-descriptors")) CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}));
  visit_in_child();
  if (is(scene, "killed-for-opening")) filter(SYS_openat, SECCOMP_RET_KILL_PROCESS);
  visit_on_threads();
  _exit(0);
}
