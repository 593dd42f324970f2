// both MODULE runs `one` through Level Zero and fills a buffer through OpenCL, in one process.
#include "common.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

int main(int argc, char **argv) {
	EXPECT(argc == 2);
	set_up(argv[1]);
	cl_platform_id platform;
	cl_device_id cpu;
	EXPECT(!clGetPlatformIDs(1, &platform, NULL) && !clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &cpu, NULL));
	cl_context cl = clCreateContext(NULL, 1, &cpu, NULL, NULL, NULL);
	cl_command_queue queue = clCreateCommandQueue(cl, cpu, 0, NULL);
	cl_mem buffer = clCreateBuffer(cl, 0, 4096, NULL, NULL);

	ze_command_list_handle_t list = new_immediate(0, ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS);
	launch(list, one, NULL);
	EXPECT(!clEnqueueFillBuffer(queue, buffer, data, 4, 0, 4096, 0, NULL, NULL) && !clFinish(queue));
	launch(list, thousand, NULL);
	printf("%d\n", data[0]);
}
