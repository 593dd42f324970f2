/* starter WAY PROGRAM runs the program with an environment that has lost the recorder's variables. */
#include "common.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

static char *only(const char *name) {
  char *entry;
  return asprintf(&entry, "%s=%s", name, getenv(name) ?: "") < 0 ? NULL : entry;
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  const char *way = argv[1], *program = argv[2];
  char *env[] = {only("OCL_ICD_VENDORS"), "LD_PRELOAD=libm.so.6", only("HOME"), only("PATH"), NULL}, *command;
  CHECK(asprintf(&command, "'%s'", program) < 0);
  pid_t pid;
  int status = 1;
  if (is(way, "posix_spawn")) CHECK(posix_spawn(&pid, program, NULL, NULL, argv + 2, env) || wait(&status) < 0);
  if (is(way, "vfork")) {
    if (vfork() == 0) _exit(execve(program, argv + 2, env));
    wait(&status);
  }
  if (is(way, "execle")) execle(program, program, NULL, env);
  if (is(way, "fexecve")) fexecve(open(program, O_RDONLY | O_CLOEXEC), argv + 2, env);

  environ = env;
  if (is(way, "execl")) execl(program, program, NULL);
  if (is(way, "execlp")) execlp("sh", "sh", "-c", command, NULL);
  if (is(way, "system")) status = system(command);
  if (is(way, "popen")) status = pclose(popen(command, "w"));
  return status != 0;
}
