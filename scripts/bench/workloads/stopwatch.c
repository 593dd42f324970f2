/* stopwatch FILE PROGRAM [ARGS...] runs a program, ends as it did, and writes one line:
 *
 *   start_ns end_ns cpu_ns peak_bytes parent_peak_bytes
 *
 * Run under the recorder, it tells the program's costs from the recorder's. It is a small
 * C program because a child inherits the peak memory of the process that starts it.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long now_ns(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static long long ns(struct timeval t) { return t.tv_sec * 1000000000LL + t.tv_usec * 1000LL; }

/* Some sandboxed kernels give only the present size, VmRSS. */
static long long parent_peak_bytes(void) {
  char line[256];
  long long kb, peak = 0;
  snprintf(line, sizeof line, "/proc/%d/status", getppid());
  FILE *status = fopen(line, "r");
  if (!status) return 0;
  while (fgets(line, sizeof line, status))
    if ((sscanf(line, "VmHWM: %lld", &kb) == 1 || sscanf(line, "VmRSS: %lld", &kb) == 1) && kb > peak)
      peak = kb;
  fclose(status);
  return peak * 1024;
}

static int fail(const char *what) {
  perror(what);
  return 125;
}

int main(int argc, char **argv) {
  if (argc < 3) {
    fprintf(stderr, "usage: stopwatch FILE PROGRAM [ARGS...]\n");
    return 2;
  }
  long long start = now_ns();
  pid_t child = fork();
  if (child == 0) {
    execvp(argv[2], argv + 2);
    _exit(fail(argv[2]));
  }
  int status;
  struct rusage usage;
  if (child < 0 || wait4(child, &status, 0, &usage) < 0) return fail(argv[2]);
  long long end = now_ns();

  FILE *out = fopen(argv[1], "w");
  if (!out) return fail(argv[1]);
  fprintf(out, "%lld %lld %lld %lld %lld\n", start, end, ns(usage.ru_utime) + ns(usage.ru_stime),
          usage.ru_maxrss * 1024LL, parent_peak_bytes());
  if (fclose(out) != 0) return fail(argv[1]);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
