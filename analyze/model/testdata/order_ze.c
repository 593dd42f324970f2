/* Executes commands whose order is known: order_ze KERNELS
 * The comments number them as they are handed to the device, and give those that each directly follows. */
#include "../../../internal/zetest/programs/common.h"

int main(int argc, char **argv) {
  EXPECT(argc == 2);
  set_up(argv[1]);
  ze_command_queue_handle_t queue = new_queue();
  ze_command_list_handle_t loose = new_list(0), ordered = new_list(LIST_IN_ORDER);
  ze_command_list_handle_t immediate = new_immediate(0, ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS);
  struct event signalled = new_event(0);
  ze_fence_handle_t fence;
  OK(zeFenceCreate(queue, &(ze_fence_desc_t){.stype = ZE_STRUCTURE_TYPE_FENCE_DESC}, &fence));

  launch(loose, one, NULL);        /* 1 */
  launch(loose, one, signalled.h); /* 2 */
  OK(zeCommandListAppendBarrier(loose, NULL, 0, NULL));
  launch(loose, one, NULL);   /* 3: 1 and 2 */
  launch(ordered, one, NULL); /* 4, and later 6: 3 and 5 */
  launch(ordered, one, NULL); /* 5: 4, and later 7: 6 */
  OK(zeCommandListClose(loose));
  OK(zeCommandListClose(ordered));

  OK(zeCommandListAppendLaunchKernel(immediate, one, &groups, NULL, 1, &signalled.h)); /* 0: 2 */
  OK(zeCommandQueueExecuteCommandLists(queue, 2, (ze_command_list_handle_t[]){loose, ordered}, fence));
  OK(zeFenceHostSynchronize(fence, FOREVER));
  run(queue, ordered);
  drain(immediate);
  return 0;
}
