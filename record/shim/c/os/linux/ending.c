/* Telling ptirec how processes end. A process that exits says so itself. Only its parent learns of one that is
 * killed, so libc's functions that wait for a child are hooked too. The program sees no difference. */
#include "linux.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

static void report_exit(int code, void *unused) {
  (void)unused;
  if (this_process.id) notify_with(NOTICE_EXITED, NULL, 0, W_EXITCODE(code & 0xff, 0));
}

void os_report_exit(void) { on_exit(report_exit, NULL); }

HOOK(void, exit, (int code)) {
  abandon_interrupted_call();
  NEXT(exit)(code);
  __builtin_unreachable();
}

HOOK(void, _exit, (int code)) {
  report_exit(code, NULL);
  NEXT(_exit)(code);
  __builtin_unreachable();
}

EXPORT __typeof__(_exit) _Exit __attribute__((alias("_exit"), nothrow, leaf));

static void report_end(pid_t pid, int status) {
  if (WIFEXITED(status) || WIFSIGNALED(status)) notify_with(NOTICE_REAPED, NULL, pid, status);
}

#define WAIT(name, params, args)               \
  HOOK(pid_t, name, params) {                  \
    int own_status;                            \
    if (!status) status = &own_status;         \
    pid_t pid = NEXT(name) args;               \
    if (pid > 0) report_end(pid, *status);     \
    return pid;                                \
  }

WAIT(wait, (int *status), (status))
WAIT(waitpid, (pid_t which, int *status, int options), (which, status, options))
WAIT(wait3, (int *status, int options, struct rusage *usage), (status, options, usage))
WAIT(wait4, (pid_t which, int *status, int options, struct rusage *usage), (which, status, options, usage))

HOOK(int, waitid, (idtype_t type, id_t id, siginfo_t *info, int options)) {
  int result = NEXT(waitid)(type, id, info, options);
  if (result || !info || !info->si_pid) return result;
  if (info->si_code == CLD_EXITED) report_end(info->si_pid, W_EXITCODE(info->si_status, 0));
  if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED) report_end(info->si_pid, info->si_status);
  return result;
}
