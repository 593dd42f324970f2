/* A Level Zero program with three faults, or without them: faults_ze KERNELS faulty|fixed */
#include "../../../internal/zetest/programs/common.h"

#include <unistd.h>

enum { SIZE = 8 << 20 };

int main(int argc, char **argv) {
  EXPECT(argc == 3);
  const int faulty = !strcmp(argv[2], "faulty");
  set_up(argv[1]);
  ze_command_list_handle_t list = new_immediate(0, ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS);
  struct event done = new_event(0);
  void *table, *host = calloc(1, SIZE);
  OK(zeMemAllocDevice(context, &device_memory, SIZE, 64, device, &table));

  for (int i = 0; i < (faulty ? 60 : 1); i++) OK(zeCommandListAppendMemoryCopy(list, table, host, SIZE, NULL, 0, NULL));
  drain(list);
  for (int i = 0; i < 60; i++) {
    launch(list, one, faulty ? done.h : NULL);
    if (faulty) {
      OK(zeEventHostSynchronize(done.h, FOREVER));
      OK(zeEventHostReset(done.h));
    }
    usleep(1000);
  }
  drain(list);

  if (!faulty) OK(zeMemFree(context, table));
  free(host);
  drop(done);
  OK(zeCommandListDestroy(list));
  tear_down();
  return 0;
}
