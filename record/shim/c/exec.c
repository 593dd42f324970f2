/* A child that is started without the recorder's environment cannot be reached.
 * These hooks change nothing; they only let the trace say that it happened. */
#include "shim.h"

#include <dlfcn.h>
#include <spawn.h>

static void check(const char *path, char *const *env) {
  bool preloaded = false, invited = false;
  for (; env && *env; env++) {
    preloaded |= strncmp(*env, "LD_PRELOAD=", 11) == 0 && (strstr(*env, "libptirec") || strstr(*env, "/proc/"));
    invited |= strncmp(*env, "PTITRACE_SESSION=", 17) == 0;
  }
  if (!preloaded || !invited) notify(NOTICE_ESCAPED, path);
}

/* The real functions are found early: dlsym is not safe between fork and exec. */
#define WATCH(name, env, params, args)                                                    \
  static __typeof__(name) *next_##name;                                                   \
  __attribute__((constructor)) static void find_##name(void) {                            \
    next_##name = real_dlsym(RTLD_NEXT, #name);                                           \
  }                                                                                       \
  EXPORT int name params {                                                                \
    if (!next_##name) find_##name();                                                      \
    check(path, env);                                                                     \
    return next_##name args;                                                              \
  }

#define SPAWN_PARAMS                                                                      \
  (pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,               \
   const posix_spawnattr_t *attributes, char *const argv[], char *const env[])

WATCH(execv, environ, (const char *path, char *const argv[]), (path, argv))
WATCH(execvp, environ, (const char *path, char *const argv[]), (path, argv))
WATCH(execve, env, (const char *path, char *const argv[], char *const env[]), (path, argv, env))
WATCH(execvpe, env, (const char *path, char *const argv[], char *const env[]), (path, argv, env))
WATCH(posix_spawn, env, SPAWN_PARAMS, (pid, path, actions, attributes, argv, env))
WATCH(posix_spawnp, env, SPAWN_PARAMS, (pid, path, actions, attributes, argv, env))
