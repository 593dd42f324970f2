/* Level Zero's side of a capture.
 *
 * The copies are commands in the launch's own list, with barriers between. They go to host memory, which is called
 * staging. Each phase ends with a fill that sets a flag there, because in-order lists accept only some kinds of event,
 * and every list accepts a fill.
 *
 * A site is such a place in a list: a launch with its copies. A run is one execution of a site, and is a capture of
 * its own. A site has one run on an immediate list, and one for every execution of a regular list. */
#pragma once
#include "capture.h"
#include "../level_zero/level_zero.h"

struct site {
  struct site *next; /* in its regular list */
  int32_t owners;    /* that list, and each run that is pending */
  struct ze_context *context;
  uint32_t generation; /* the context's; the staging memory ends with it */

  /* The launch as it was appended. Its memory points into staging, and its failure holds for every run. */
  struct capture prototype;
  uint32_t kernel;
  char *name;
  bool rejected;      /* the list has the copies, and not the launch */
  char *staging;      /* the flags, then each phase's memory; NULL if the list has no copies */
  void *shared_event; /* the program's, if it is signalled before the copies end */
};

/* ---- level_zero_site.c ---- */

/* For a launch that brings its arguments, which the kernel then keeps. */
void remember_arguments(struct call *c, void *kernel, void **arguments);
/* Returns a site for a launch that is being appended, with its arguments described. groups may be NULL. */
struct site *new_site(struct call *c, struct ze_list *list, void *kernel, const uint32_t *groups, bool in_graph);
void drop_site(struct site *site);
/* Appends the copies before the launch, if their memory fits in budget with that of all other sites. */
void open_site(struct site *site, void *list, uint32_t waits, void *wait_list, uint64_t budget);
void close_site(struct site *site, void *list);
/* NULL once the context is gone. */
uint32_t *site_flags(const struct site *site);
