// scenes MODULE SCENE plays one way of using Level Zero, and prints the number that the
// kernels made: 1 for each run of `one` and 1000 for each run of `thousand`.
#include "common.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static const ze_command_queue_mode_t ASYNC = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS;
static const ze_event_pool_flags_t STAMPED = ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;

// Made before each scene and destroyed after it.
static ze_command_queue_handle_t queue;
static ze_command_list_handle_t list, immediate;

// Copies between all four kinds of memory, and a fill, around a kernel.
static void transfers(void) {
	static int plain[ITEMS];
	int *on_device, *on_host, zero = 0;
	OK(zeMemAllocDevice(context, &device_memory, sizeof plain, 64, device, (void **)&on_device));
	OK(zeMemAllocHost(context, &host_memory, sizeof plain, 64, (void **)&on_host));
	OK(zeCommandListAppendMemoryFill(list, on_device, &zero, sizeof zero, sizeof plain, NULL, 0, NULL));
	OK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
	OK(zeCommandListAppendMemoryCopy(list, on_device + 1, plain, 100, NULL, 0, NULL));
	OK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
	OK(zeCommandListAppendMemoryCopy(list, data, on_device, sizeof plain, NULL, 0, NULL));
	OK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
	launch(list, one, NULL);
	OK(zeCommandListClose(list));
	run(queue, list);
	OK(zeCommandListAppendMemoryCopy(immediate, on_host, data, 12, NULL, 0, NULL));
	launch(immediate, thousand, NULL);
	drain(immediate);
	OK(zeMemFree(context, on_device));
	OK(zeMemFree(context, on_host));
}

// One list runs 30 times, awaited in turn by its queue, a fence and an event.
static void repeat(void) {
	struct event done = new_event(0);
	ze_fence_handle_t fence;
	OK(zeFenceCreate(queue, &(ze_fence_desc_t){.stype = ZE_STRUCTURE_TYPE_FENCE_DESC}, &fence));
	launch(list, one, NULL);
	launch(list, thousand, done.h);
	OK(zeCommandListClose(list));
	for (int i = 0; i < 30; i++) {
		OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, i % 3 == 1 ? fence : NULL));
		if (i % 3 == 0)
			OK(zeCommandQueueSynchronize(queue, FOREVER));
		else if (i % 3 == 1)
			OK(zeFenceHostSynchronize(fence, FOREVER) || zeFenceReset(fence));
		else
			OK(zeEventHostSynchronize(done.h, FOREVER));
		OK(zeEventHostReset(done.h));
	}
	OK(zeFenceDestroy(fence));
	drop(done);
}

// A list is submitted three times before it has run once, and then once more alone.
static void overlap(void) {
	struct event gate = new_event(0);
	OK(zeCommandListAppendLaunchKernel(list, one, &groups, NULL, 1, &gate.h));
	OK(zeCommandListClose(list));
	for (int i = 0; i < 3; i++)
		OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
	OK(zeEventHostSignal(gate.h));
	OK(zeCommandQueueSynchronize(queue, FOREVER));
	run(queue, list);
	drop(gate);
}

// A list is reset and filled anew. What is appended but never executed is no command.
static void reuse(void) {
	for (int i = 0; i < 10; i++) {
		launch(list, i % 2 ? one : thousand, NULL);
		OK(zeCommandListClose(list));
		if (i < 8)
			run(queue, list);
		OK(zeCommandListReset(list));
	}
}

static void reset_on_host(ze_event_pool_flags_t flags) {
	struct event e = new_event(flags);
	for (int i = 0; i < 20; i++) {
		launch(immediate, one, e.h);
		while (zeEventQueryStatus(e.h) == ZE_RESULT_NOT_READY)
			usleep(50);
		OK(zeEventHostReset(e.h));
	}
	drop(e);
}

static void host_reset(void) { reset_on_host(STAMPED); }
static void plain_events(void) { reset_on_host(0); }
static void shared_events(void) { reset_on_host(ZE_EVENT_POOL_FLAG_IPC); }

// The program learns of the end from memory, so the reset is the first call after it.
static void unseen_reset(void) {
	struct event e = new_event(STAMPED);
	static volatile char flag, set = 1;
	launch(immediate, one, e.h);
	OK(zeCommandListAppendMemoryCopy(immediate, (void *)&flag, (void *)&set, 1, NULL, 1, &e.h));
	while (!flag)
		usleep(50);
	OK(zeEventHostReset(e.h));
	drain(immediate);
	drop(e);
}

// The device resets the event of `one` and gives it to `thousand`, before the host can look.
static void reset_on_device(ze_command_list_handle_t on, ze_event_pool_flags_t flags) {
	struct event gate = new_event(0), e = new_event(flags);
	OK(zeCommandListAppendLaunchKernel(on, one, &groups, e.h, 1, &gate.h));
	OK(zeCommandListAppendWaitOnEvents(on, 1, &e.h));
	OK(zeCommandListAppendEventReset(on, e.h));
	OK(zeCommandListAppendBarrier(on, NULL, 0, NULL));
	launch(on, thousand, e.h);
	OK(zeEventHostSignal(gate.h));
	if (on == immediate) {
		drain(on);
	} else {
		OK(zeCommandListClose(on));
		run(queue, on);
	}
	drop(gate);
	drop(e);
}

static void device_reset(void) { reset_on_device(list, STAMPED); }
static void device_reset_immediate(void) { reset_on_device(immediate, STAMPED); }

static void device_reset_in_order(void) {
	ze_command_list_handle_t in_order = new_list(LIST_IN_ORDER);
	reset_on_device(in_order, 0);
	OK(zeCommandListDestroy(in_order));
}

// A list that begins by resetting its own event runs five times. Each time the program asks
// after the event before that reset, when it still has the stamps of the run before.
static void reset_first(void) {
	struct event gate = new_event(0), e = new_event(STAMPED);
	OK(zeCommandListAppendWaitOnEvents(list, 1, &gate.h));
	OK(zeCommandListAppendEventReset(list, e.h));
	OK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
	launch(list, one, e.h);
	OK(zeCommandListClose(list));
	for (int i = 0; i < 5; i++) {
		OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
		EXPECT(zeEventQueryStatus(e.h) == (i ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY));
		OK(zeEventHostSignal(gate.h));
		OK(zeCommandQueueSynchronize(queue, FOREVER));
		OK(zeEventHostReset(gate.h));
	}
	drop(gate);
	drop(e);
}

// As SYCL does it: one counter-based event serves launch after launch, with no reset and no wait.
static void in_order(void) {
	ze_command_list_handle_t on = new_immediate(QUEUE_IN_ORDER, ASYNC);
	ze_event_pool_desc_t counter_based = {.stype = 0x20014, .flags = 1};
	struct event e = new_event_with(0, &counter_based);
	for (int i = 0; i < 10; i++) {
		launch(on, one, NULL);
		launch(on, thousand, e.h);
	}
	OK(zeEventHostSynchronize(e.h, FOREVER));
	EXPECT(data[0] == 10010);
	OK(zeCommandListDestroy(on));
	drop(e);
}

// The program keeps asking after another event while its in-order list runs, so a recorder keeps looking too.
static void in_order_polled(void) {
	ze_command_list_handle_t on = new_immediate(QUEUE_IN_ORDER, ASYNC);
	struct event other = new_event(0);
	OK(zeEventHostSignal(other.h));
	for (int i = 0; i < 10; i++)
		launch(on, one, NULL);
	while (*(volatile int *)&data[ITEMS - 1] < 10)
		OK(zeEventQueryStatus(other.h) || usleep(100));
	OK(zeCommandListDestroy(on));
	drop(other);
}

// The program reads the stamps of a counter-based event that an extension function made.
static void counter_stamps(void) {
	ze_event_handle_t e = new_counter_event(COUNTER_TIMESTAMP);
	ze_command_list_handle_t on = new_immediate(QUEUE_IN_ORDER, ASYNC);
	for (int i = 0; i < 5; i++) {
		ze_kernel_timestamp_result_t stamps;
		launch(on, one, e);
		OK(zeEventHostSynchronize(e, FOREVER));
		OK(zeEventQueryKernelTimestamp(e, &stamps));
		// They are the kernel's, which ZETEST_KERNEL_US makes last a millisecond, and not a bare signal's.
		EXPECT(stamps.global.kernelEnd - stamps.global.kernelStart >= 19200);
	}
	OK(zeCommandListDestroy(on));
	OK(zeEventDestroy(e));
}

// Nothing runs until all 3,000 launches are in, so a recorder that waited would hang.
static void backlog(void) {
	struct event gate = new_event(0);
	OK(zeCommandListAppendWaitOnEvents(immediate, 1, &gate.h));
	for (int i = 0; i < 3000; i++)
		launch(immediate, one, NULL);
	OK(zeEventHostSignal(gate.h));
	drain(immediate);
	drop(gate);
}

static void *steady_thread(void *kernel) {
	ze_command_list_handle_t on = new_immediate(0, ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS);
	for (int i = 0; i < 8; i++)
		launch(on, kernel, NULL);
	OK(zeCommandListDestroy(on));
	return NULL;
}

static void steady(void) { steady_thread(one); }

// The host looks only long after the kernel could start. The gate keeps it from ending within its append.
static void late(void) {
	struct event gate = new_event(0);
	OK(zeCommandListAppendLaunchKernel(immediate, one, &groups, NULL, 1, &gate.h));
	OK(zeEventHostSignal(gate.h));
	usleep(300000);
	drain(immediate);
	drop(gate);
}

static void threads(void) {
	pthread_t t[4];
	for (int i = 0; i < 4; i++)
		pthread_create(&t[i], NULL, steady_thread, one);
	for (int i = 0; i < 4; i++)
		pthread_join(t[i], NULL);
}

// A list is built while collection is off, and run twice while it is on.
static void conditional(void) {
	launch(list, one, NULL);
	OK(zeCommandListClose(list));
	for (int i = 0; i < 6; i++) {
		setenv("PTI_ENABLE_COLLECTION", i == 1 || i == 4 ? "1" : "0", 1);
		run(queue, list);
		launch(immediate, thousand, NULL);
		setenv("PTI_ENABLE_COLLECTION", "0", 1);
		drain(immediate);
	}
}

static void mistakes(void) {
	ze_module_handle_t bad;
	ze_module_desc_t desc = {ZE_STRUCTURE_TYPE_MODULE_DESC, .format = ZE_MODULE_FORMAT_NATIVE, .inputSize = 10,
		.pInputModule = (const uint8_t *)"not_a_type"};
	ze_event_pool_handle_t pool;
	EXPECT(zeModuleCreate(context, device, &desc, &bad, NULL) == ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
	EXPECT(zeModuleCreate(context, device, NULL, &bad, NULL) == ZE_RESULT_ERROR_INVALID_NULL_POINTER);
	EXPECT(zeEventPoolCreate(context, NULL, 0, NULL, &pool) == ZE_RESULT_ERROR_INVALID_NULL_POINTER);
	EXPECT(zeKernelSetArgumentValue(one, 0, 1 << 30, &data) == ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE);
	EXPECT(zeKernelSetGroupSize(one, 0, 0, 0) == ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION);
	EXPECT(zeCommandListAppendLaunchKernel(list, one, NULL, NULL, 0, NULL) == ZE_RESULT_ERROR_INVALID_NULL_POINTER);
	EXPECT(zeCommandQueueExecuteCommandLists(queue, 1, NULL, NULL) == ZE_RESULT_ERROR_INVALID_SIZE);
	launch(list, one, NULL);
	OK(zeCommandListClose(list));
	ze_command_list_handle_t both[] = {list, immediate};
	EXPECT(zeCommandQueueExecuteCommandLists(queue, 2, both, NULL) == ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE);
	run(queue, list);
}

static void leak(void) {
	void *p, *opened;
	ze_ipc_mem_handle_t handle;
	OK(zeMemAllocDevice(context, &device_memory, 12345, 64, device, &p));
	OK(zeMemGetIpcHandle(context, p, &handle));
	OK(zeMemOpenIpcHandle(context, device, handle, 0, &opened));
	EXPECT(opened == p);
	new_kernel("one");
}

// Two launches end, and a third is still waiting when the program dies.
static void crash(void) {
	struct event gate = new_event(0);
	launch(immediate, one, NULL);
	launch(immediate, one, NULL);
	drain(immediate);
	OK(zeCommandListAppendLaunchKernel(immediate, thousand, &groups, NULL, 1, &gate.h));
	raise(SIGKILL);
}

// The program ends without having waited through the API or destroyed anything.
static void abandon(void) {
	static volatile uint64_t after;
	launch(immediate, one, NULL);
	OK(zeCommandListAppendBarrier(immediate, NULL, 0, NULL));
	OK(zeCommandListAppendWriteGlobalTimestamp(immediate, (uint64_t *)&after, NULL, 0, NULL));
	while (!after)
		usleep(100);
	printf("%d\n", data[0]);
	exit(0);
}

// The child inherits a pending launch, which is not its own, and makes one call.
static void forked(void) {
	struct event gate = new_event(0);
	OK(zeCommandListAppendLaunchKernel(immediate, one, &groups, NULL, 1, &gate.h));
	pid_t child = fork();
	if (!child)
		exit(zeKernelSetIndirectAccess(one, 0) != ZE_RESULT_SUCCESS);
	int status;
	EXPECT(waitpid(child, &status, 0) == child && status == 0);
	OK(zeEventHostSignal(gate.h));
	drain(immediate);
	drop(gate);
}

// Functions that only a newer loader has.
static void newer(void) {
	struct event e = new_event(0);
	uint32_t flags;
	OK(NEWER(zeEventPoolGetFlags, e.pool, &flags));
	EXPECT(flags == ZE_EVENT_POOL_FLAG_HOST_VISIBLE);
	drop(e);

	launch(list, one, NULL);
	OK(zeCommandListClose(list));
	for (int i = 0; i < 2; i++) {
		OK(NEWER(zeCommandListImmediateAppendCommandListsExp, immediate, 1, &list, NULL, 0, NULL));
		OK(NEWER(zeCommandListHostSynchronize, immediate, FOREVER));
	}
	ze_group_count_t count = {2, 1, 1}, size = {ITEMS / 2, 1, 1};
	void *arguments[] = {&data};
	OK(NEWER(zeCommandListAppendLaunchKernelWithArguments, immediate, thousand, count, size, arguments, NULL, NULL, 0, NULL));
	OK(NEWER(zeCommandListHostSynchronize, immediate, FOREVER));
}

static void cloned(void) {
	ze_command_list_handle_t original = new_list(LIST_CLONEABLE), clone;
	launch(original, one, NULL);
	OK(zeCommandListClose(original));
	OK(NEWER(zeCommandListCreateCloneExp, original, &clone));
	run(queue, original);
	run(queue, clone);
	run(queue, clone);
	OK(zeCommandListDestroy(clone));
	OK(zeCommandListDestroy(original));
}

// A launch runs as it was appended, then with another kernel and event, then with half the groups.
static void mutated(void) {
	struct event e = new_event(0);
	struct {
		ze_base_desc_t base;
		uint64_t id;
		const ze_group_count_t *groups;
	} fewer = {{.stype = 0x2001a}, .groups = &(ze_group_count_t){2, 1, 1}};
	OK(NEWER(zeCommandListGetNextCommandIdExp, list, &(ze_context_desc_t){0}, &fewer.id));
	launch(list, one, NULL);
	OK(zeCommandListClose(list));
	run(queue, list);
	OK(NEWER(zeCommandListUpdateMutableCommandKernelsExp, list, 1, &fewer.id, &thousand));
	OK(NEWER(zeCommandListUpdateMutableCommandSignalEventExp, list, fewer.id, e.h));
	run(queue, list);
	OK(zeEventHostReset(e.h));
	OK(NEWER(zeCommandListUpdateMutableCommandsExp, list, &(ze_base_desc_t){.pNext = &fewer}));
	run(queue, list);
	drop(e);
}

// For Intel's driver: the test driver cannot copy images.
static void images(void) {
	static char pixels[16 * 8 * 4];
	ze_image_desc_t desc = {ZE_STRUCTURE_TYPE_IMAGE_DESC, .type = ZE_IMAGE_TYPE_2D, .width = 16, .height = 8, .depth = 1,
		.format = {ZE_IMAGE_FORMAT_LAYOUT_8_8_8_8, ZE_IMAGE_FORMAT_TYPE_UINT, 0, 1, 2, 3}};
	ze_image_handle_t image;
	ze_copy_region_t flat = {.width = 8, .height = 3};
	OK(zeImageCreate(context, device, &desc, &image));
	OK(zeCommandListAppendImageCopyFromMemory(list, image, pixels, NULL, NULL, 0, NULL));
	OK(zeCommandListAppendImageCopyToMemory(list, data, image, &(ze_image_region_t){0, 0, 0, 4, 2, 1}, NULL, 0, NULL));
	OK(zeCommandListAppendMemoryCopyRegion(list, pixels, &flat, 16, 0, data, &flat, 16, 0, NULL, 0, NULL));
	OK(zeCommandListClose(list));
	run(queue, list);
	OK(zeImageDestroy(image));
}

#include "intel_scenes.h"

#define SCENE(name) {#name, name}

static const struct {
	const char *name;
	void (*play)(void);
} scenes[] = {
	SCENE(transfers), SCENE(repeat), SCENE(overlap), SCENE(reuse), SCENE(host_reset), SCENE(plain_events),
	SCENE(shared_events), SCENE(unseen_reset), SCENE(device_reset), SCENE(device_reset_immediate),
	SCENE(device_reset_in_order), SCENE(reset_first), SCENE(in_order), SCENE(in_order_polled),
	SCENE(counter_stamps), SCENE(backlog), SCENE(steady), SCENE(late), SCENE(threads), SCENE(conditional),
	SCENE(mistakes), SCENE(leak), SCENE(crash), SCENE(abandon), SCENE(forked), SCENE(newer), SCENE(cloned),
	SCENE(mutated), SCENE(images),
	SCENE(unreadable), SCENE(offloaded_copy), SCENE(polled_kernel), SCENE(gated_twice), SCENE(printed),
	SCENE(destroyed_at_work), SCENE(graph), SCENE(graph_exp), SCENE(graph_forked), SCENE(with_arguments),
	SCENE(profiled), SCENE(default_context), SCENE(npu), SCENE(event_address), SCENE(event_address_late),
	SCENE(extensions), SCENE(churn),
};

int main(int argc, char **argv) {
	EXPECT(argc == 3);
	size_t i = 0;
	while (strcmp(scenes[i].name, argv[2]))
		EXPECT(++i < sizeof scenes / sizeof *scenes);
	set_up(argv[1]);
	queue = new_queue(), list = new_list(0), immediate = new_immediate(0, ASYNC);
	scenes[i].play();
	OK(zeCommandListDestroy(immediate));
	OK(zeCommandListDestroy(list));
	OK(zeCommandQueueDestroy(queue));
	printf("%d\n", data[ITEMS - 1]);
	tear_down();
}
