/* Threads that share a queue, with no race of their own. With an argument they have one. */
#include "common.h"

#include <pthread.h>

static struct world w;
static int racy, unguarded;

static void *work(void *unused) {
  if (racy) unguarded++;
  for (int i = 0; i < 50; i++) {
    tick(&w, 8, NULL);
    CHECK(clFinish(w.queue));
  }
  return unused;
}

int main(int argc, char **argv) {
  pthread_t threads[4];
  (void)argv;
  racy = argc > 1;
  w = world(0);
  tick(&w, 1, NULL);
  total(&w);
  for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], NULL, work, NULL));
  for (int i = 0; i < 4; i++) CHECK(pthread_join(threads[i], NULL));
  printf("%d\n", total(&w));
}
