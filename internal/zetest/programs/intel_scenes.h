// The scenes for what Intel's drivers and SYCL's runtime do beyond the specification. scenes.c includes this.
#include <malloc.h>
#include <sys/mman.h>

// The driver accepts or refuses each of these without reading all that the arguments point to.
static void unreadable(void) {
	char *page = mmap(NULL, 1 << 17, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *wild = page + (1 << 16);
	EXPECT(mprotect(page, 1 << 16, PROT_READ) == 0);
	ze_kernel_handle_t mixed = new_kernel("mixed");
	OK(zeKernelSetArgumentValue(mixed, 1, 32768, wild - 8));
	OK(zeKernelDestroy(mixed));

	drop(new_event_with(0, &(ze_base_desc_t){.pNext = wild}));
	ze_base_desc_t loop = {.pNext = &loop};
	drop(new_event_with(0, &loop));

	static const char source[] = "kernel void nothing(void) {}";
	ze_module_handle_t other;
	ze_module_desc_t desc = {ZE_STRUCTURE_TYPE_MODULE_DESC, wild, ZE_MODULE_FORMAT_NATIVE, sizeof source - 1,
		(const uint8_t *)source, wild, (void *)wild};
	OK(zeModuleCreate(context, device, &desc, &other, NULL));
	OK(zeModuleDestroy(other));

	ze_image_handle_t image;
	OK(zeImageCreate(context, device, (void *)wild, &image));
	OK(zeImageDestroy(image));
}

// The program polls for a copy's event, and only then lets a later kernel run.
static void offloaded_copy(void) {
	static int zeros[ITEMS];
	ze_command_list_handle_t on = new_immediate(QUEUE_IN_ORDER, ASYNC);
	ze_event_handle_t copied = new_counter_event(0);
	struct event first = new_event(0), second = new_event(0);
	OK(zeCommandListAppendMemoryCopy(on, data, zeros, sizeof zeros, copied, 1, &first.h));
	OK(zeCommandListAppendLaunchKernel(on, one, &groups, NULL, 1, &second.h));
	OK(zeEventHostSignal(first.h));
	while (zeEventQueryStatus(copied))
		usleep(100);
	OK(zeEventHostSignal(second.h));
	drain(on);
	OK(zeCommandListDestroy(on));
	OK(zeEventDestroy(copied));
	drop(first);
	drop(second);
}

// The program, and so a recorder, asks after events while a kernel on an in-order list cannot run.
static void polled_kernel(void) {
	ze_command_list_handle_t on = new_immediate(QUEUE_IN_ORDER, ASYNC);
	struct event gate = new_event(0), done = new_event(0), other = new_event(0);
	OK(zeCommandListAppendLaunchKernel(on, one, &groups, done.h, 1, &gate.h));
	EXPECT(zeEventQueryStatus(done.h) == ZE_RESULT_NOT_READY);
	OK(zeEventHostSignal(other.h) || zeEventQueryStatus(other.h));
	OK(zeEventHostSignal(gate.h));
	drain(on);
	OK(zeCommandListDestroy(on));
	drop(gate);
	drop(done);
	drop(other);
}

// A launch comes long after one that cannot run yet, so a recorder wants a new reading of the clock.
static void gated_twice(void) {
	struct event gate = new_event(0);
	OK(zeCommandListAppendLaunchKernel(immediate, one, &groups, NULL, 1, &gate.h));
	usleep(50000);
	launch(immediate, one, NULL);
	OK(zeEventHostSignal(gate.h));
	drain(immediate);
	drop(gate);
}

// A kernel's output belongs in the program's wait for it, and not in a query before that.
static void printed(void) {
	ze_command_list_handle_t on = new_immediate(QUEUE_IN_ORDER, ASYNC);
	ze_event_handle_t e = new_counter_event(0);
	launch(on, one, e);
	while (zeEventQueryStatus(e))
		usleep(100);
	puts("before");
	OK(zeEventHostSynchronize(e, FOREVER));
	puts("after");
	OK(zeCommandListDestroy(on));
	OK(zeEventDestroy(e));
}

static void destroyed_at_work(void) {
	ze_command_list_handle_t on = new_immediate(0, ASYNC);
	for (int i = 0; i < 3; i++)
		launch(on, one, NULL);
	OK(zeCommandListDestroy(on));
}

// A graph of `thousand` runs twice, and then `one` runs by itself.
static void graph(void) {
	void *recorded, *executable;
	OK(NEWER(zeCommandListBeginGraphCaptureExt, immediate, NULL));
	launch(immediate, thousand, NULL);
	OK(NEWER(zeCommandListEndGraphCaptureExt, immediate, NULL, &recorded));
	OK(NEWER(zeGraphInstantiateExt, recorded, NULL, &executable));
	OK(NEWER(zeGraphDestroyExt, recorded));
	for (int i = 0; i < 2; i++)
		OK(NEWER(zeCommandListAppendGraphExt, immediate, executable, NULL, NULL, 0, NULL));
	launch(immediate, one, NULL);
	drain(immediate);
	OK(NEWER(zeExecutableGraphDestroyExt, executable));
}

static void replay(void *recorded, int times) {
	void *executable;
	OK(EXTENSION(zeCommandListInstantiateGraphExp, recorded, &executable, NULL));
	for (int i = 0; i < times; i++)
		OK(EXTENSION(zeCommandListAppendGraphExp, immediate, executable, NULL, NULL, 0, NULL));
	drain(immediate);
	OK(EXTENSION(zeExecutableGraphDestroyExp, executable));
	OK(EXTENSION(zeGraphDestroyExp, recorded));
}

// A graph of `one` runs ten times. `thousand` runs once, in a pause of the recording.
static void graph_exp(void) {
	void *recorded;
	OK(EXTENSION(zeGraphCreateExp, context, &recorded, NULL));
	OK(EXTENSION(zeCommandListBeginCaptureIntoGraphExp, immediate, recorded, NULL));
	OK(EXTENSION(zeGraphPauseCaptureExt, recorded));
	launch(immediate, thousand, NULL);
	OK(EXTENSION(zeGraphResumeCaptureExt, recorded));
	launch(immediate, one, NULL);
	OK(EXTENSION(zeCommandListEndGraphCaptureExp, immediate, NULL, NULL));
	replay(recorded, 10);
}

// A second list joins the recording with its launch, and runs its own again afterwards.
static void graph_forked(void) {
	ze_command_list_handle_t second = new_immediate(0, ASYNC);
	struct event forked = new_event(0), joined = new_event(0);
	void *recorded;
	OK(EXTENSION(zeCommandListBeginGraphCaptureExp, immediate, NULL));
	launch(immediate, one, forked.h);
	OK(zeCommandListAppendLaunchKernel(second, thousand, &groups, joined.h, 1, &forked.h));
	OK(zeCommandListAppendWaitOnEvents(immediate, 1, &joined.h));
	OK(EXTENSION(zeCommandListEndGraphCaptureExp, immediate, &recorded, NULL));
	replay(recorded, 2);
	launch(second, one, NULL);
	drain(second);
	OK(zeCommandListDestroy(second));
	drop(forked);
	drop(joined);
}

// As SYCL launches: with a pointer, local memory and a value. The third launch finds the second's arguments.
static void with_arguments(void) {
	ze_command_list_handle_t on = new_immediate(QUEUE_IN_ORDER, ASYNC);
	ze_kernel_handle_t mixed = new_kernel("mixed");
	ze_group_count_t count = {2, 1, 1}, size = {ITEMS / 2, 1, 1};
	for (int amount = 5; amount <= 70; amount += 65) {
		void *arguments[] = {&data, &(size_t){ITEMS / 2 * sizeof(int)}, &amount};
		OK(NEWER(zeCommandListAppendLaunchKernelWithArguments, on, mixed, count, size, arguments, NULL, NULL, 0, NULL));
	}
	OK(zeCommandListAppendLaunchKernel(on, mixed, &count, NULL, 0, NULL));
	drain(on);
	OK(zeCommandListDestroy(on));
	OK(zeKernelDestroy(mixed));
}

// As on a SYCL queue with profiling: one event with timestamps serves five launches that have yet to run.
// The host and the device then read the last one's stamps.
static void profiled(void) {
	ze_command_list_handle_t on = new_immediate(QUEUE_IN_ORDER, ASYNC);
	ze_event_handle_t e = new_counter_event(COUNTER_TIMESTAMP);
	struct event gate = new_event(0);
	ze_kernel_timestamp_result_t by_host, by_device;
	for (int i = 0; i < 5; i++)
		OK(zeCommandListAppendLaunchKernel(on, one, &groups, e, 1, &gate.h));
	OK(zeCommandListAppendQueryKernelTimestamps(on, 1, &e, &by_device, NULL, NULL, 0, NULL));
	OK(zeEventHostSignal(gate.h));
	drain(on);
	OK(zeEventQueryKernelTimestamp(e, &by_host));
	EXPECT(memcmp(&by_host, &by_device, sizeof by_host) == 0);
	// ZETEST_KERNEL_US makes a kernel last a millisecond, which a bare signal does not.
	EXPECT(by_host.global.kernelEnd - by_host.global.kernelStart >= 19200);
	OK(zeCommandListDestroy(on));
	OK(zeEventDestroy(e));
	drop(gate);
}

static void default_context(void) {
	ze_context_handle_t made = context;
	context = ((void *(*)(void))dlsym(RTLD_DEFAULT, "zerGetDefaultContext"))();
	steady();
	context = made;
}

// A list with one inference runs three times.
static void npu(void) {
	ze_result_t (**table)() = extension("ZE_extension_graph");
	uint64_t address;
	OK(table[30](one, &address));
	OK(table[6](list, one, NULL, NULL, 0, NULL));
	OK(zeCommandListClose(list));
	for (int i = 0; i < 3; i++)
		run(queue, list);
}

static void print_whether_address_is_given(void) {
	struct event e = new_event(0);
	uint64_t value, address;
	puts(EXTENSION(zexEventGetDeviceAddress, e.h, &value, &address) ? "refused" : "given");
	drop(e);
}

static void event_address(void) {
	extension("zexEventGetDeviceAddress");
	print_whether_address_is_given();
}

static void event_address_late(void) { print_whether_address_is_given(); }

// One extension that the recorder's table has, and one that it lacks.
static void extensions(void) {
	static int sevens[ITEMS] = {[ITEMS - 1] = 7};
	uint64_t address;
	OK(EXTENSION(zexCommandListAppendMemoryCopyWithParameters, immediate, data, sevens, sizeof sevens,
		NULL, 0, NULL, NULL));
	drain(immediate);
	OK(EXTENSION(zexKernelGetBaseAddress, one, &address));
	EXPECT(address == (uintptr_t)one);
}

static void make_and_destroy_all(void) {
	ze_context_handle_t lasting = context;
	OK(zeContextCreate(driver, &(ze_context_desc_t){.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
	OK(zeCommandListDestroy(new_immediate(0, ASYNC)));
	OK(zeContextDestroy(context));
	context = lasting;

	ze_command_queue_handle_t q = new_queue();
	ze_command_list_handle_t l = new_list(LIST_IN_ORDER);
	ze_kernel_handle_t k = new_kernel("one");
	struct event e = new_event(0);
	ze_fence_handle_t fence;
	ze_image_handle_t image;
	OK(zeFenceCreate(q, &(ze_fence_desc_t){.stype = ZE_STRUCTURE_TYPE_FENCE_DESC}, &fence));
	OK(zeImageCreate(context, device, &(ze_image_desc_t){.stype = ZE_STRUCTURE_TYPE_IMAGE_DESC}, &image));
	OK(zeCommandListAppendMemoryFill(l, data, &(int){0}, sizeof(int), sizeof(int), e.h, 0, NULL));
	OK(zeCommandListClose(l));
	run(q, l);
	OK(zeImageDestroy(image) || zeFenceDestroy(fence) || zeKernelDestroy(k));
	OK(zeCommandListDestroy(l) || zeCommandQueueDestroy(q));
	drop(e);
}

static size_t heap_after(int rounds) {
	for (int i = 0; i < rounds; i++)
		make_and_destroy_all();
	struct mallinfo2 heap = mallinfo2();
	return heap.uordblks + heap.hblkhd;
}

// Once a recorder's tables have filled, the heap must not grow by even its smallest block a round.
static void churn(void) {
	enum { ROUNDS = 4000, SMALLEST_BLOCK = 32 };
	size_t before = heap_after(ROUNDS), after = heap_after(ROUNDS);
	if (after > before + ROUNDS * SMALLEST_BLOCK / 2)
		printf("the heap grew by %zu bytes\n", after - before);
}
