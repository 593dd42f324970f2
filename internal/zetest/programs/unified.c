// unified MODULE [profiling] does through SYCL's Unified Runtime what a SYCL program would: on an in-order
// queue it clears a buffer, launches `one` ten times, copies the buffer back and prints a number of it.
// With profiling it also prints how many nanoseconds the last launch took, by its own event.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if __has_include(<ur_api.h>)
#include <ur_api.h>

#define OK(call) \
	do { \
		ur_result_t status = (call); \
		if (status) { \
			fprintf(stderr, "%s: %d\n", #call, status); \
			exit(1); \
		} \
	} while (0)

static ur_device_handle_t level_zero_device(void) {
	ur_adapter_handle_t adapters[8];
	uint32_t count;
	OK(urLoaderInit(0, NULL));
	OK(urAdapterGet(8, adapters, &count));
	for (uint32_t i = 0; i < count; i++) {
		ur_backend_t backend;
		ur_platform_handle_t platform = NULL;
		ur_device_handle_t device;
		OK(urAdapterGetInfo(adapters[i], UR_ADAPTER_INFO_BACKEND, sizeof backend, &backend, NULL));
		if (backend != UR_BACKEND_LEVEL_ZERO || urPlatformGet(adapters[i], 1, &platform, NULL) || !platform)
			continue;
		OK(urDeviceGet(platform, UR_DEVICE_TYPE_GPU, 1, &device, NULL));
		return device;
	}
	exit(3);
}

static void print_duration(ur_event_handle_t event) {
	uint64_t start, end;
	OK(urEventWait(1, &event));
	OK(urEventGetProfilingInfo(event, UR_PROFILING_INFO_COMMAND_START, sizeof start, &start, NULL));
	OK(urEventGetProfilingInfo(event, UR_PROFILING_INFO_COMMAND_END, sizeof end, &end, NULL));
	printf("%lu\n", end - start);
}

int main(int argc, char **argv) {
	static uint8_t input[1 << 16];
	FILE *f = argc >= 2 ? fopen(argv[1], "rb") : NULL;
	if (!f)
		return 2;
	size_t size = fread(input, 1, sizeof input, f), items = 64, group = 16;

	ur_device_handle_t device = level_zero_device();
	ur_context_handle_t context;
	ur_queue_handle_t queue;
	ur_program_handle_t program;
	ur_kernel_handle_t kernel;
	OK(urContextCreate(1, &device, NULL, &context));
	bool profiling = argc == 3;
	ur_queue_flags_t flags = profiling ? UR_QUEUE_FLAG_PROFILING_ENABLE : 0;
	ur_queue_properties_t properties = {UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, NULL, flags};
	OK(urQueueCreate(context, device, &properties, &queue));
	if (strstr(argv[1], ".spv"))
		OK(urProgramCreateWithIL(context, input, size, NULL, &program));
	else
		OK(urProgramCreateWithBinary(context, 1, &device, &size, &(const uint8_t *){input}, NULL, &program));
	OK(urProgramBuildExp(program, 1, &device, ""));
	OK(urKernelCreate(program, "one", &kernel));

	int result[64], zero = 0;
	void *data;
	OK(urUSMDeviceAlloc(context, device, NULL, NULL, sizeof result, &data));
	OK(urEnqueueUSMFill(queue, data, sizeof zero, &zero, sizeof result, 0, NULL, NULL));
	OK(urKernelSetArgPointer(kernel, 0, NULL, data));
	for (int i = 0; i < 10; i++) {
		ur_event_handle_t event;
		OK(urEnqueueKernelLaunch(queue, kernel, 1, NULL, &items, &group, 0, NULL, 0, NULL, &event));
		if (profiling && i == 9)
			print_duration(event);
		OK(urEventRelease(event));
	}
	OK(urEnqueueUSMMemcpy(queue, true, result, data, sizeof result, 0, NULL, NULL));
	OK(urQueueFinish(queue));
	printf("%d\n", result[63]);

	OK(urUSMFree(context, data));
	OK(urKernelRelease(kernel));
	OK(urProgramRelease(program));
	OK(urQueueRelease(queue));
	OK(urContextRelease(context));
}
#endif
