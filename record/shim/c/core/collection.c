#include "shim.h"

#include <stdlib.h>

__thread struct environ_view environ_view;
/* Starts at 1 so that a new thread's view is out of date. */
uint64_t os_environment_edits = 1;
bool collection_was_off;

static bool is_blank(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

/* The word is in lower case. This is not left to libc, whose answer would depend on the locale. */
static bool is_word(const char *text, const char *word) {
  for (; *word; text++, word++)
    if (*text != *word && (*word < 'a' || *text != *word - 'a' + 'A')) return false;
  while (is_blank(*text)) text++;
  return !*text;
}

bool word_is_on(const char *value) {
  while (is_blank(*value)) value++;
  return !(is_word(value, "") || is_word(value, "0") || is_word(value, "false") || is_word(value, "off") ||
           is_word(value, "no"));
}

bool rescan_environ(void) {
  lock_process(); /* or another thread's setenv could free the array under us */
  struct environ_view view = {.array = environ, .edits = LOAD(os_environment_edits)};
  for (char **slot = view.array; slot && !view.present && *slot; slot++) {
    view.slot = slot;
    view.entry = *slot;
    view.present = is_collection_variable(view.entry);
  }
  unlock_process();
  if (!view.slot) view.edits = 0; /* an empty environment has nothing to watch */
  environ_view = view;

  bool on = view.present && value_is_on(view.entry);
  if (LOAD(collection_was_off) == on && SWAP(collection_was_off, !on) == on) {
    uint64_t now = tick();
    put_mark(on ? MARK_COLLECTION_ON : MARK_COLLECTION_OFF, now, now);
  }
  return on;
}

/* Several edits between two calls can put the variable in the middle and leave
 * the last slot as it was, so the edits that go through libc are counted.
 * The count goes up first, to send other threads to the lock. */
#define COUNT_EDITS(name, params, args) \
  HOOK(int, name, params) {             \
    __typeof__(name) *next = NEXT(name); \
    bool watched = LOAD(session.gated); \
    if (watched) lock_process();        \
    ADD(os_environment_edits, 1);              \
    int result = next args;             \
    if (watched) unlock_process();      \
    return result;                      \
  }

COUNT_EDITS(setenv, (const char *name, const char *value, int replace), (name, value, replace))
COUNT_EDITS(putenv, (char *entry), (entry))
COUNT_EDITS(unsetenv, (const char *name), (name))
COUNT_EDITS(clearenv, (void), ())
