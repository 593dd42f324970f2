/* The function pointers that a program gets from the loader's tables and from a driver's extensions. */
#include "level_zero.h"

#include <stdlib.h>

/* Puts thunks in a table of functions that the loader has filled. The table is only as long as the caller's own
 * headers made it. So it is fetched again into a blank array of ours, which shows which entries there are. */
void ze_table_filled(struct call *c, uint32_t version, void **table, unsigned entries) {
  static const char tables_key;
  void *filled[512] = {0};
  if (c->status || ((zeGetGlobalProcAddrTable_fn *)c->lib->fn[c->function])(version, filled)) return;
  /* Our own calls must go the same way: the loader's exports do not work until its zeInit has been called. */
  struct library *lib = library_variant(c->lib, &tables_key);
  for (unsigned i = 0; lib && i < entries; i++)
    if (filled[i] && table[i] == filled[i]) table[i] = thunk_for(lib, c->function + 1 + i, filled[i]);
}

/* Returns a copy of the NPU's graph table in which the two appends are ours, or NULL. The table
 * grows with each version and does not give its length, so far more than any version has is copied. */
static void **wrap_npu_table(struct library *lib, void *table) {
  enum { APPEND_INITIALIZE = 5, APPEND_EXECUTE, MOST_ENTRIES = 256 };
  void **copy = calloc(MOST_ENTRIES, sizeof *copy);
  if (copy) peek(copy, table, MOST_ENTRIES * sizeof *copy);
  if (!copy || !copy[APPEND_INITIALIZE] || !copy[APPEND_EXECUTE]) {
    free(copy);
    return NULL;
  }
  copy[APPEND_INITIALIZE] = thunk_for(lib, FN_zeAppendGraphInitialize, copy[APPEND_INITIALIZE]);
  copy[APPEND_EXECUTE] = thunk_for(lib, FN_zeAppendGraphExecute, copy[APPEND_EXECUTE]);
  return copy;
}

/* Returns the table to give the program, and has the trace say which of its calls are not recorded. */
static void *wrap_table(struct library *lib, const char *name, void *table) {
  struct object *known = intern(ZE_TABLES, (uintptr_t)table);
  if (!known) return table;
  if (LOAD(known->state)) return known->state;
  void **copy = starts_with(name, "ZE_extension_graph") ? wrap_npu_table(lib, table) : NULL;
  char remark[200] = "calls through the Level Zero extension table ";
  strcat(remark, name);
  strcat(remark, copy ? " are not recorded, apart from its two appends" : " are not recorded");
  notify(NOTICE_REMARK, remark);
  STORE(known->state, copy ? copy : table);
  return known->state;
}

/* The name of a function starts with "ze". That of an extension, such as "ZE_extension_graph", yields a table. */
void ze_wrap_extension(struct call *c, void *driver, const char *asked, void **address) {
  if (c->status || !*ZE_READ(address)) return;
  char name[100] = {0};
  peek(name, asked, readable_length(asked, sizeof name - 1));
  struct library *lib = library_variant(c->lib, driver);
  int function = function_named(name);
  if (function == FN_zexEventGetDeviceAddress) STORE(ze_event_addresses_wanted, true);
  if (function >= 0) {
    *address = thunk_for(lib, function, *address);
  } else if (starts_with(name, "ze")) {
    if (strstr(name, "Append")) STORE(ze_stand_ins_disabled, true);
    *address = counting_thunk(name, *address);
  } else {
    *address = wrap_table(lib, name, *address);
  }
}
