/* Keeping the recorder's variables in a child's environment.
 *
 * A program may start a child with an environment of its own making, or where the shim's file cannot be
 * read. The child then gets our variables all the same, and takes them out again before its main runs. */
#include "children.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#define PRELOAD "LD_PRELOAD="
#define SANITIZER "ASAN_OPTIONS="
#define SANITIZER_ITEM "verify_asan_link_order=0"
#define HIDE "PTITRACE_HIDE="
#define DESCRIPTORS "/proc/self/fd/"

/* This does not use getenv, because bash has one of its own, which does not work before its main. */
char **find_variable(char *const *env, const char *prefix) {
  for (size_t length = strlen(prefix); env && *env; env++)
    if (strncmp(*env, prefix, length) == 0) return (char **)env;
  return NULL;
}

static void remove_entry(char **entry) {
  for (; entry && *entry; entry++) entry[0] = entry[1];
}

/* The value is a list, with colons or spaces between its items. */
static char *find_item(char *entry, const char *item) {
  size_t length = strlen(item);
  for (char *at = strchr(entry, '=') + 1; *at; at += strspn(at, ": ")) {
    size_t found = strcspn(at, ": ");
    if (found == length && strncmp(at, item, length) == 0) return at;
    at += found;
  }
  return NULL;
}

/* Edits the entry in place, and removes it if the item was all of it. */
static void remove_item(char **entry, const char *item) {
  char *from = entry ? find_item(*entry, item) : NULL;
  if (!from) return;
  char *rest = from + strlen(item);
  char *end = rest + strlen(rest);
  if (!*rest && from[-1] == '=') return remove_entry(entry);
  /* One separator goes too: the one after the item or, for the last item, the one before it. */
  if (*rest)
    rest++;
  else
    from--;
  memmove(from, rest, end - rest);
  memset(from + (end - rest), 0, rest - from);
}

void hide_added_variables(void) {
  Dl_info shim;
  if (!find_variable(environ, HIDE) || !dladdr(&session, &shim)) return;
  remove_entry(find_variable(environ, HIDE));
  remove_entry(find_variable(environ, SESSION_VARIABLE));
  remove_item(find_variable(environ, PRELOAD), shim.dli_fname);
  remove_item(find_variable(environ, SANITIZER), SANITIZER_ITEM);
  if (starts_with(shim.dli_fname, DESCRIPTORS)) close_quietly(atoi(shim.dli_fname + strlen(DESCRIPTORS)));
}

static bool can_load(const char *path) { return access(path, R_OK) == 0; }

void drop_unloadable_preload(void) {
  if (!can_load(session.control->shim)) remove_item(find_variable(environ, PRELOAD), session.control->shim);
}

/* Gets the shim's file from ptirec, and writes a path for it. The child inherits the descriptor, whose number is
 * high so that the child's own file actions leave it alone. */
static int open_shim(char *path, size_t room) {
  enum { HIGH = 200 };
  int received = open_shared(SHARED_SHIM);
  int fd = received < 0 ? -1 : fcntl(received, F_DUPFD, HIGH);
  close_quietly(received);
  snprintf(path, room, DESCRIPTORS "%d", fd);
  return fd;
}

static bool has_our_variables(char *const *env) {
  char **preload = find_variable(env, PRELOAD);
  return preload && find_item(*preload, session.control->shim) && find_variable(env, SESSION_VARIABLE);
}

static size_t length_of(char **entry) { return entry ? strlen(*entry) : 0; }

/* Puts an item in front of a variable's list. The variable keeps its place, or else is added at the end. */
static void prepend(char **env, const char *prefix, const char *item, char *room) {
  char **entry = find_variable(env, prefix);
  char *end = stpcpy(room, prefix);
  end = stpcpy(end, item);
  if (entry) {
    end = stpcpy(end, ":");
    stpcpy(end, *entry + strlen(prefix));
  } else {
    entry = env;
    while (*entry) entry++;
  }
  *entry = room;
}

/* Starts a child in a copy of its environment that preloads the given shim, or with NULL none.
 * The copy is on the stack, since malloc may not be called between vfork and exec. */
static int start_with_shim(struct child *child, char *const *given, const char *shim) {
  enum { MOST_ADDED = 4 };
  size_t count = 0;
  while (given && given[count]) count++;
  char *env[count + MOST_ADDED + 1];
  for (size_t i = 0; i < COUNT(env); i++) env[i] = i < count ? given[i] : NULL;

  char **preload = find_variable(env, PRELOAD);
  char users_preload[length_of(preload) + 1];
  if (preload) *preload = strcpy(users_preload, *preload);
  remove_item(preload, session.control->shim);
  remove_entry(find_variable(env, SESSION_VARIABLE));
  remove_entry(find_variable(env, HIDE));
  if (!shim) return start_child(child, env);

  char new_preload[sizeof PRELOAD + strlen(shim) + sizeof users_preload];
  char new_options[sizeof SANITIZER SANITIZER_ITEM + length_of(find_variable(env, SANITIZER))];
  char variable[sizeof session_variable], hide[sizeof HIDE + 1];
  prepend(env, PRELOAD, shim, new_preload);
  prepend(env, SANITIZER, SANITIZER_ITEM, new_options);
  prepend(env, SESSION_VARIABLE, session_variable + strlen(SESSION_VARIABLE), variable);
  prepend(env, HIDE, "1", hide);
  return start_child(child, env);
}

int start_without_shim(struct child *child, char *const *env) { return start_with_shim(child, env, NULL); }

int start_within_reach(struct child *child, char *const *env) {
  const char *shim = session.control->shim;
  char by_descriptor[sizeof DESCRIPTORS + 12];
  int fd = -1;
  child->out_of_reach = !memory_is_within_reach();
  if (!child->out_of_reach && !can_load(shim)) {
    fd = open_shim(by_descriptor, sizeof by_descriptor);
    shim = by_descriptor;
    child->out_of_reach = !can_load(shim);
  }
  announce(child);
  bool as_given = !child->out_of_reach && fd < 0 && has_our_variables(env);
  int result = as_given ? start_child(child, env) : start_with_shim(child, env, child->out_of_reach ? NULL : shim);
  close_quietly(fd);
  return result;
}

/* Appends text in single quotes, within which a shell changes nothing. */
static char *quote(char *to, const char *text) {
  *to++ = '\'';
  for (; *text; text++) to = *text == '\'' ? stpcpy(to, "'\\''") : mempcpy(to, text, 1);
  return stpcpy(to, "' ");
}

char *command_with_variables(const char *command, char *const *env) {
  const char *ours[] = {PRELOAD, SANITIZER, SESSION_VARIABLE, HIDE};
  if (!find_variable(env, HIDE)) return NULL;
  size_t length = strlen(command) + 32;
  for (size_t i = 0; i < COUNT(ours); i++) length += length_of(find_variable(env, ours[i]));
  char *line = malloc(4 * length); /* quoting makes at most four bytes of one */
  if (!line) return NULL;
  char *end = stpcpy(line, "export ");
  for (size_t i = 0; i < COUNT(ours); i++) end = quote(end, *find_variable(env, ours[i]));
  end = stpcpy(end, "; exec /bin/sh -c ");
  end = quote(end, command);
  stpcpy(end, "sh");
  return line;
}
