/* listener [own-group]: prints its process group, then the number of each signal that arrives, until stdin ends.
 * The input z makes it suspend itself. It handles the first SIGTSTP, and later ones stop it. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void heard(int number) {
  char line[] = {'0' + number / 10, '0' + number % 10, '\n'};
  if (number == SIGTSTP) signal(SIGTSTP, SIG_DFL);
  if (write(1, line, sizeof line) < 0) _exit(99);
}

int main(int argc, char **argv) {
  (void)argv;
  if (argc > 1) setpgid(0, 0);
  struct sigaction action = {.sa_handler = heard, .sa_flags = SA_RESTART};
  sigfillset(&action.sa_mask);
  for (int number = 1; number <= SIGRTMAX; number++) sigaction(number, &action, NULL);
  dprintf(1, "%d\n", getpgrp());
  for (char byte; read(0, &byte, 1) > 0;)
    if (byte == 'z') kill(getpid(), SIGTSTP);
}
