/* The shim can also be run as a program: the witness of record/witness_linux.go.
 * It starts with every signal blocked, and writes the number of each that arrives. */
#include "shim.h"

#include <signal.h>
#include <sys/prctl.h>

#if defined(__x86_64__)
#define DYNAMIC_LINKER "/lib64/ld-linux-x86-64.so.2"
#define ENTRY __attribute__((force_align_arg_pointer))
#else
#define DYNAMIC_LINKER "/lib/ld-linux-aarch64.so.1"
#define ENTRY
#endif

__attribute__((section(".interp"), used)) static const char dynamic_linker[] = DYNAMIC_LINKER;

ENTRY UNCHECKED void witness(void) {
  prctl(PR_SET_NAME, "signal-witness");
  sigset_t all;
  sigfillset(&all);
  for (siginfo_t info;;) {
    int number = sigwaitinfo(&all, &info);
    /* ptirec's own are not news. The highest is taken last, so its 0 says that all others are written. */
    bool own = number > 0 && info.si_pid == getppid();
    if (number < 0 || (own && number != SIGRTMAX)) continue;
    char byte = own ? 0 : number;
    if (write(STDOUT_FILENO, &byte, 1) != 1) _exit(0);
  }
}
