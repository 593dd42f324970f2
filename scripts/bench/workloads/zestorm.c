/* zestorm: clstorm's calls, launch and sync modes for Level Zero, with the same arguments and output.
 * Its module is OpenCL C, which only the test driver in internal/zetest takes.
 * Launches go to an in-order immediate list. There is one thread. */
#include <level_zero/ze_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCH = 256, IN_ORDER = 2 };

#define CHECK(call)                                                \
  do {                                                             \
    ze_result_t status_ = (call);                                  \
    if (status_ != ZE_RESULT_SUCCESS) {                            \
      fprintf(stderr, "zestorm: %s: error %#x\n", #call, status_); \
      exit(1);                                                     \
    }                                                              \
  } while (0)

static const char source[] = "kernel void tick(global int *total, int step, int unused) { total[0] += step; }";

static ze_command_list_handle_t list;
static ze_kernel_handle_t kernel;
static ze_event_handle_t done;
static int *total;

static void launch(long count, long batch) {
  for (long i = 1; i <= count; i++) {
    int step = 1, tag = (int)i;
    CHECK(zeKernelSetArgumentValue(kernel, 0, sizeof total, &total));
    CHECK(zeKernelSetArgumentValue(kernel, 1, sizeof step, &step));
    CHECK(zeKernelSetArgumentValue(kernel, 2, sizeof tag, &tag));
    CHECK(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){1, 1, 1}, NULL, 0, NULL));
    if (i % batch && i < count) continue;
    CHECK(zeCommandListAppendBarrier(list, done, 0, NULL));
    CHECK(zeEventHostSynchronize(done, UINT64_MAX));
    CHECK(zeEventHostReset(done));
  }
}

static void set_up(void) {
  uint32_t one = 1;
  ze_driver_handle_t driver;
  ze_device_handle_t device;
  ze_context_handle_t context;
  ze_module_handle_t module;
  ze_event_pool_handle_t pool;
  ze_module_desc_t code = {ZE_STRUCTURE_TYPE_MODULE_DESC, .format = ZE_MODULE_FORMAT_NATIVE,
                           .inputSize = sizeof source - 1, .pInputModule = (const uint8_t *)source};
  ze_command_queue_desc_t queue = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .flags = IN_ORDER};
  ze_event_pool_desc_t events = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL, ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
  ze_host_mem_alloc_desc_t memory = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
  CHECK(zeInit(0));
  CHECK(zeDriverGet(&one, &driver));
  CHECK(zeDeviceGet(driver, &one, &device));
  CHECK(zeContextCreate(driver, &(ze_context_desc_t){.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
  CHECK(zeModuleCreate(context, device, &code, &module, NULL));
  CHECK(zeKernelCreate(module, &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "tick"}, &kernel));
  CHECK(zeKernelSetGroupSize(kernel, 1, 1, 1));
  CHECK(zeCommandListCreateImmediate(context, device, &queue, &list));
  CHECK(zeEventPoolCreate(context, &events, 0, NULL, &pool));
  CHECK(zeEventCreate(pool, &(ze_event_desc_t){.stype = ZE_STRUCTURE_TYPE_EVENT_DESC}, &done));
  CHECK(zeMemAllocHost(context, &memory, sizeof *total, sizeof *total, (void **)&total));
  *total = 0;
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  long count = argc > 2 ? atol(argv[2]) : 0;
  int calls = !strcmp(mode, "calls"), sync = !strcmp(mode, "sync");
  if (!(calls || sync || !strcmp(mode, "launch")) || count < 1 || (argc > 3 && atoi(argv[3]) != 1)) {
    fprintf(stderr, "usage: zestorm calls|launch|sync COUNT [1]\n");
    return 2;
  }
  set_up();
  launch(1, 1); /* The first launch compiles the kernel. */

  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (long i = 0; calls && i < count; i++) {
    int tag = (int)i;
    CHECK(zeKernelSetArgumentValue(kernel, 2, sizeof tag, &tag));
  }
  if (!calls) launch(count, sync ? 1 : BATCH);
  clock_gettime(CLOCK_MONOTONIC, &end);

  if (*total != (calls ? 1 : count + 1)) {
    fprintf(stderr, "zestorm: wrong sum %d\n", *total);
    return 1;
  }
  printf("%s %.1f\n", mode, ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / count);
}
