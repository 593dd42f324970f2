/* rounds N: on each platform in turn, N rounds of two launches and a read. */
#include "common.h"

int main(int argc, char **argv) {
  cl_platform_id platforms[2];
  CHECK(clGetPlatformIDs(2, platforms, NULL));
  struct world worlds[] = {world_on(platforms[0], 0), world_on(platforms[1], 0)};
  for (int i = 0; i < 2 * atoi(argv[argc - 1]); i++) {
    tick(&worlds[i % 2], 2, NULL);
    total(&worlds[i % 2]);
  }
}
