/* OpenCL's side of a capture. */
#pragma once
#include "capture.h"
#include "../opencl/opencl.h"

/* ---- opencl_memory.c ---- */

/* Describes the arguments that are objects, and names all if the driver can. */
void describe_arguments(struct capture *cap, void *kernel, void *device, const struct kernel_args *args);

enum { COMMANDS_PER_ARG = 2 };

/* A chain of commands. The first waits for a list, and each other for the one before. */
struct chain {
  struct library *lib;
  void *queue;
  uint32_t waits;
  void *const *wait_list;
  /* All are kept to the end: when a failure runs down a chain, PoCL 3.1 uses
   * each event after it has dropped its own reference. */
  void **events;
  uint32_t length;
};

/* Enqueues the copies of one phase. */
bool copy_arguments(struct capture *cap, const struct kernel_args *args, enum phase phase, struct chain *chain);
