// amount amount.cl AMOUNT GROUP_SIZE launches a kernel with a scalar argument, three times.
#include "common.h"

int main(int argc, char **argv) {
	EXPECT(argc == 4);
	set_up(argv[1]);
	int amount = atoi(argv[2]), size = atoi(argv[3]);
	OK(zeKernelSetArgumentValue(one, 1, sizeof amount, &amount));
	OK(zeKernelSetGroupSize(one, size, 1, 1));
	ze_command_list_handle_t list = new_immediate(0, ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS);
	for (int i = 0; i < 3; i++)
		OK(zeCommandListAppendLaunchKernel(list, one, &(ze_group_count_t){ITEMS / size, 1, 1}, NULL, 0, NULL));
	drain(list);
	EXPECT(data[0] == 3 * amount);
	OK(zeCommandListDestroy(list));
	tear_down();
}
