/* Launches tick three times. Built as a program, and as a plugin for host.c. */
#include "common.h"

int work(void) {
  struct world w = world(0);
  tick(&w, 3, NULL);
  printf("total %d\n", total(&w));
  release(&w);
  return 0;
}

int main(void) { return work(); }
