/* Following the programs that a process starts: exec.c has the hooks, and environment.c gets the shim in. */
#pragma once
#include "linux.h"

struct child {
  const char *name; /* as the program gave it */
  bool searched;    /* a name without a slash is looked for in PATH */
  bool replaces;    /* it takes this process's place */
  /* Makes the program's call with this environment, and returns 0 if the child has started. */
  int (*start)(struct child *child, char *const *env);
  void *arguments; /* the rest of the program's call, for start */

  int errno_before;
  const char *path;  /* its file */
  bool announced;    /* ptirec is to expect it, and to say so if the shim does not start in it */
  bool out_of_reach; /* it could not load the shim, or find ptirec's memory */
};

INLINE int start_child(struct child *child, char *const *env) {
  errno = child->errno_before;
  return child->start(child, env);
}

/* ---- exec.c ---- */

/* Tells ptirec that the child is about to start. */
void announce(struct child *child);

/* ---- environment.c ---- */

/* These call start_child, and return what it does. */
int start_within_reach(struct child *child, char *const *env);
int start_without_shim(struct child *child, char *const *env);

/* Takes the shim out of this process's LD_PRELOAD if a child's dynamic linker would complain of it. */
void drop_unloadable_preload(void);
/* Returns a shell command, to be freed, that runs another with our variables from env. NULL if env adds none. */
char *command_with_variables(const char *command, char *const *env);
