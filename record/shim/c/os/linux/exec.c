/* The hooks on every function of libc that starts a program. Each describes its call in a struct child. */
#include "children.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static bool is_executable(const char *path) {
  struct stat st;
  return stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0;
}

/* Writes the absolute name of a file in a folder, which may be relative or empty. */
static bool try_in(char path[PATH_MAX], const char *folder, size_t length, const char *name) {
  bool absolute = *(length ? folder : name) == '/';
  long used = absolute ? 0 : syscall(SYS_getcwd, path, PATH_MAX);
  if (used < 0 || used + length + strlen(name) + 2 > PATH_MAX) return false;
  if (used) path[used - 1] = '/';
  char *end = mempcpy(path + used, folder, length);
  if (length) *end++ = '/';
  strcpy(end, name);
  return is_executable(path);
}

/* Finds the child's file as libc will, and returns false if there is none that can run. */
static bool locate(const struct child *child, char path[PATH_MAX]) {
  if (!readable_length(child->name, 1)) return false;
  if (!child->searched || strchr(child->name, '/')) return try_in(path, "", 0, child->name);
  char **variable = find_variable(environ, "PATH=");
  for (const char *folder = variable ? *variable + strlen("PATH=") : "/bin:/usr/bin";; folder++) {
    size_t length = strcspn(folder, ":");
    if (try_in(path, folder, length, child->name)) return true;
    folder += length;
    if (!*folder) return false;
  }
}

enum file_kind { PROGRAM, PROGRAM_32_BIT, PLAIN_TEXT };

static enum file_kind kind_of(const char *path) {
  unsigned char start[EI_NIDENT] = {0};
  int fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return PROGRAM;
  syscall(SYS_read, fd, start, sizeof start);
  close_quietly(fd);
  if (memcmp(start, ELFMAG, SELFMAG) == 0) return start[EI_CLASS] == ELFCLASS32 ? PROGRAM_32_BIT : PROGRAM;
  return memcmp(start, "#!", 2) == 0 ? PROGRAM : PLAIN_TEXT;
}

static void notify_of_child(const struct child *child, enum notice_kind kind) {
  notify_with(kind, child->announced ? path_tail(child->path) : NULL, child->replaces, child->out_of_reach);
}

void announce(struct child *child) { notify_of_child(child, NOTICE_STARTING); }

/* Starts a child, with the shim in it if possible.
 * The programs that a driver starts, such as its linker, are left alone. */
static int follow(struct child *child, char *const *env) {
  char path[PATH_MAX];
  child->errno_before = errno;
  if (self.busy || !session_wanted() || !locate(child, path)) return start_child(child, env);

  enum file_kind kind = kind_of(path);
  child->path = path;
  child->announced = kind != PLAIN_TEXT; /* a script without "#!" starts under the shell's name */
  bool recording = !LOAD(session.control->stopped) && os_recorder_is_alive();
  int result;
  if (kind == PROGRAM_32_BIT) {
    /* Its dynamic linker would complain of the shim. */
    announce(child);
    result = start_without_shim(child, env);
  } else if (recording) {
    result = start_within_reach(child, env);
  } else {
    result = access(session.control->shim, R_OK) ? start_without_shim(child, env) : start_child(child, env);
  }
  if (result) notify_of_child(child, NOTICE_NOT_STARTED);
  return result;
}

/* ---- exec ---- */

static int start_exec(struct child *child, char *const *env);

static int exec_as(const char *name, bool searched, char *const *argv, char *const *env) {
  struct child child = {.name = name, .searched = searched, .replaces = true, .start = start_exec};
  child.arguments = (void *)argv;
  return follow(&child, env);
}

HOOK(int, execve, (const char *path, char *const argv[], char *const env[])) { return exec_as(path, false, argv, env); }
HOOK(int, execvpe, (const char *name, char *const argv[], char *const env[])) { return exec_as(name, true, argv, env); }
EXPORT int execv(const char *path, char *const argv[]) { return exec_as(path, false, argv, environ); }
EXPORT int execvp(const char *name, char *const argv[]) { return exec_as(name, true, argv, environ); }

static int start_exec(struct child *child, char *const *env) {
  return (child->searched ? NEXT(execvpe) : NEXT(execve))(child->name, child->arguments, env);
}

static int exec_list(const char *name, bool searched, bool has_env, const char *first, va_list rest) {
  size_t count = 1;
  va_list counting;
  va_copy(counting, rest);
  for (const char *arg = first; arg; arg = va_arg(counting, const char *)) count++;
  va_end(counting);
  char *argv[count];
  for (size_t i = 0; i < count; i++) argv[i] = i ? va_arg(rest, char *) : (char *)first;
  return exec_as(name, searched, argv, has_env ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(function, searched, has_env)                     \
  EXPORT int function(const char *name, const char *first, ...) {  \
    va_list rest;                                                  \
    va_start(rest, first);                                         \
    int result = exec_list(name, searched, has_env, first, rest);  \
    va_end(rest);                                                  \
    return result;                                                 \
  }

EXEC_LIST(execl, false, false)
EXEC_LIST(execlp, true, false)
EXEC_LIST(execle, false, true)

struct by_descriptor {
  int fd;
  char *const *argv;
};

static int start_by_descriptor(struct child *child, char *const *env);

HOOK(int, fexecve, (int fd, char *const argv[], char *const env[])) {
  char name[32];
  snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
  struct child child = {.name = name, .replaces = true, .start = start_by_descriptor};
  child.arguments = &(struct by_descriptor){fd, argv};
  return follow(&child, env);
}

static int start_by_descriptor(struct child *child, char *const *env) {
  struct by_descriptor *a = child->arguments;
  return NEXT(fexecve)(a->fd, a->argv, env);
}

/* ---- posix_spawn ---- */

struct spawn {
  __typeof__(posix_spawn) *next;
  pid_t *pid;
  const posix_spawn_file_actions_t *actions;
  const posix_spawnattr_t *attributes;
  char *const *argv;
};

static int start_spawn(struct child *child, char *const *env) {
  struct spawn *a = child->arguments;
  return a->next(a->pid, child->name, a->actions, a->attributes, a->argv, env);
}

#define SPAWN(function, searches)                                                                     \
  HOOK(int, function, (pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,       \
                       const posix_spawnattr_t *attributes, char *const argv[], char *const env[])) { \
    struct spawn a = {NEXT(function), pid, actions, attributes, argv};                                \
    struct child child = {.name = name, .searched = searches, .start = start_spawn, .arguments = &a}; \
    return follow(&child, env);                                                                       \
  }

SPAWN(posix_spawn, false)
SPAWN(posix_spawnp, true)

/* ---- system and popen ---- */

/* These two take no environment, and environ cannot be changed while other threads use it.
 * So the shell that they start sets our variables, and starts a second shell for the program's command. */
struct shell {
  const char *command, *mode; /* mode is NULL for system */
  int status;
  FILE *stream;
};

static int start_shell(struct child *child, char *const *env);

static struct shell run_shell(const char *command, const char *mode) {
  struct shell shell = {.command = command, .mode = mode};
  int saved = errno;
  if (session_wanted()) drop_unloadable_preload();
  errno = saved;
  follow(&(struct child){.name = command ? "/bin/sh" : NULL, .start = start_shell, .arguments = &shell}, environ);
  return shell;
}

HOOK(int, system, (const char *command)) { return run_shell(command, NULL).status; }
HOOK(FILE *, popen, (const char *command, const char *mode)) { return run_shell(command, mode).stream; }

static int start_shell(struct child *child, char *const *env) {
  struct shell *shell = child->arguments;
  char *longer = env == environ ? NULL : command_with_variables(shell->command, env);
  if (shell->mode)
    shell->stream = NEXT(popen)(longer ?: shell->command, shell->mode);
  else
    shell->status = NEXT(system)(longer ?: shell->command);
  free(longer);
  return shell->mode ? !shell->stream : shell->status == -1;
}
