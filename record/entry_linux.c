//go:build cgo

/* See inherited_linux.go. */
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>

uintptr_t entry_handlers[NSIG];
sigset_t entry_mask;
struct pollfd entry_streams[3] = {{.fd = 0}, {.fd = 1}, {.fd = 2}};

__attribute__((constructor)) static void look(void) {
  struct sigaction action;
  for (int number = 1; number < NSIG; number++)
    if (sigaction(number, NULL, &action) == 0) entry_handlers[number] = (uintptr_t)action.sa_handler;
  sigprocmask(SIG_BLOCK, NULL, &entry_mask);
  poll(entry_streams, 3, 0);
}
