// The driver's settings, its one device, the device's clock, and contexts.
#include "driver.h"

const cl_icd_dispatch *cl;
cl_device_id cl_device;
cl_context cl_ctx;
cl_command_queue cl_queue;
long kernel_us;

static char the_driver, the_device;
static FILE *log_file;
static const char *faults;
static long hertz, kernel_bits, api_minor, drift_ppm, wrap_in_ms;
static _Atomic uint64_t first_reading;

static long setting(const char *name, long otherwise) {
	const char *text = getenv(name);
	return text ? atol(text) : otherwise;
}

bool fault(const char *name) { return faults && strstr(faults, name); }

void require(bool kept, const char *rule) {
	if (!kept) {
		fprintf(stderr, "test driver: broken rule: %s\n", rule);
		abort();
	}
}

void *new_handle(size_t size) {
	if (!fault("fresh-handles"))
		return calloc(1, size);
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

ze_result_t free_handle(void *handle, size_t size) {
	if (!fault("fresh-handles"))
		free(handle);
	else // The addresses stay taken.
		mmap(handle, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	return ZE_RESULT_SUCCESS;
}

uint64_t host_now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC_RAW, &t);
	return t.tv_sec * 1000000000ull + t.tv_nsec;
}

// The counter passes 2^36, where both of its visible widths wrap, wrap_in_ms after it is first read.
uint64_t ticks_at(uint64_t host) {
	uint64_t unread = 0;
	__atomic_compare_exchange_n(&first_reading, &unread, host, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	__int128 ns = (int64_t)(host - first_reading) - wrap_in_ms * 1000000;
	return (1ull << 36) + (int64_t)(ns * (1000000 + drift_ppm) * hertz / 1000000000000000);
}

uint64_t kernel_stamp(uint64_t ticks) { return ticks & ~0ull >> (64 - kernel_bits); }

void log_command(const char *name, uint64_t start, uint64_t end) {
	if (log_file) {
		uint64_t ticks = ticks_at(end) - ticks_at(start);
		fprintf(log_file, "%s %lu %.0f\n", name, start, ticks * 1e9 / hertz);
		fflush(log_file);
	}
}

static void start(void) {
	hertz = setting("ZETEST_HZ", 19200000);
	kernel_bits = setting("ZETEST_BITS", 32);
	api_minor = setting("ZETEST_API", 13);
	drift_ppm = setting("ZETEST_DRIFT_PPM", 0);
	wrap_in_ms = setting("ZETEST_WRAP_IN_MS", 100000);
	kernel_us = setting("ZETEST_KERNEL_US", 0);
	faults = getenv("ZETEST_FAULTS");
	if (getenv("ZETEST_LOG"))
		log_file = fopen(getenv("ZETEST_LOG"), "ae");

	cl_platform_id platform;
	if (clGetPlatformIDs(1, &platform, NULL))
		return;
	cl = *(cl_icd_dispatch **)platform;
	if (cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &cl_device, NULL))
		return;
	cl_ctx = cl->clCreateContext(NULL, 1, &cl_device, NULL, NULL, NULL);
	cl_queue = cl->clCreateCommandQueue(cl_ctx, cl_device, 0, NULL);
}

static ze_result_t init(ze_init_flags_t flags) {
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, start);
	return cl_queue ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNINITIALIZED;
}

// one answers a count-then-fill query for which there is one item, and says whether to fill it.
static bool one(uint32_t *count, const void *items) {
	bool fill = *count && items;
	*count = 1;
	return fill;
}

// blank zeroes a structure but for its stype and pNext.
#define blank(p) memset((char *)(p) + sizeof(ze_base_properties_t), 0, sizeof *(p) - sizeof(ze_base_properties_t))

static ze_result_t driver_get(uint32_t *count, ze_driver_handle_t *drivers) {
	if (one(count, drivers))
		*drivers = (ze_driver_handle_t)&the_driver;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *drivers, void *desc) {
	ze_result_t status = init(0);
	return status ? status : driver_get(count, drivers);
}

void fill_global(ze_global_dditable_t *t, ze_api_version_t version) {
	t->pfnInit = init;
	newer_slot(t, version, 10, 1, init_drivers);
}

static ze_result_t api_version(ze_driver_handle_t driver, ze_api_version_t *version) {
	*version = ZE_MAKE_VERSION(1, api_minor);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t driver_properties(ze_driver_handle_t driver, ze_driver_properties_t *p) {
	blank(p);
	p->driverVersion = 0x01068000;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t extensions(ze_driver_handle_t driver, uint32_t *count, ze_driver_extension_properties_t *p) {
	if (one(count, p))
		*p = (ze_driver_extension_properties_t){"ZE_experimental_event_pool_counter_based", ZE_MAKE_VERSION(1, 0)};
	return ZE_RESULT_SUCCESS;
}

void fill_driver(ze_driver_dditable_t *t, ze_api_version_t version) {
	t->pfnGet = driver_get;
	t->pfnGetApiVersion = api_version;
	t->pfnGetProperties = driver_properties;
	t->pfnGetExtensionProperties = extensions;
	t->pfnGetExtensionFunctionAddress = extension_function;
}

static ze_result_t device_get(ze_driver_handle_t driver, uint32_t *count, ze_device_handle_t *devices) {
	if (one(count, devices))
		*devices = (ze_device_handle_t)&the_device;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t sub_devices(ze_device_handle_t device, uint32_t *count, ze_device_handle_t *devices) {
	*count = 0;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t device_properties(ze_device_handle_t device, ze_device_properties_t *p) {
	if (fault("signals-in-query"))
		raise(SIGUSR1);
	blank(p);
	p->type = ZE_DEVICE_TYPE_GPU;
	p->vendorId = 0x8086;
	p->deviceId = fault("query-waits") ? 0xe20b : 0;
	p->maxMemAllocSize = 1 << 30;
	p->numSlices = p->numSubslicesPerSlice = p->numThreadsPerEU = 1;
	p->numEUsPerSubslice = p->physicalEUSimdWidth = 8;
	bool in_hertz = p->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 && api_minor >= 2;
	p->timerResolution = in_hertz ? hertz : 1000000000 / hertz;
	p->timestampValidBits = 36;
	p->kernelTimestampValidBits = kernel_bits;
	strcpy(p->name, "Level Zero test device");
	return ZE_RESULT_SUCCESS;
}

static ze_result_t compute_properties(ze_device_handle_t device, ze_device_compute_properties_t *p) {
	blank(p);
	p->maxTotalGroupSize = p->maxGroupSizeX = p->maxGroupSizeY = p->maxGroupSizeZ = 256;
	p->maxGroupCountX = p->maxGroupCountY = p->maxGroupCountZ = UINT32_MAX;
	p->maxSharedLocalMemory = 1 << 15;
	p->subGroupSizes[p->numSubGroupSizes++] = 16;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t module_properties(ze_device_handle_t device, ze_device_module_properties_t *p) {
	blank(p);
	p->spirvVersionSupported = ZE_MAKE_VERSION(1, 2);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t queue_groups(ze_device_handle_t device, uint32_t *count, ze_command_queue_group_properties_t *p) {
	if (one(count, p)) {
		p->flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
		p->maxMemoryFillPatternSize = sizeof((struct command *)0)->pattern;
		p->numQueues = 1;
	}
	return ZE_RESULT_SUCCESS;
}

static ze_result_t memory_properties(ze_device_handle_t device, uint32_t *count, ze_device_memory_properties_t *p) {
	if (one(count, p)) {
		blank(p);
		p->totalSize = 1ull << 32;
	}
	return ZE_RESULT_SUCCESS;
}

static ze_result_t global_timestamps(ze_device_handle_t device, uint64_t *host, uint64_t *ticks) {
	if (fault("no-clock"))
		return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
	if (fault("submitted-clock")) {
		await(&all_idle, UINT64_MAX);
		errno = EOPNOTSUPP;
	}
	*host = host_now();
	*ticks = (ticks_at(*host) + (fault("other-clock") ? 1u << 30 : 0)) & ((1ull << 36) - 1);
	return ZE_RESULT_SUCCESS;
}

void fill_device(ze_device_dditable_t *t, ze_api_version_t version) {
	t->pfnGet = device_get;
	t->pfnGetSubDevices = sub_devices;
	t->pfnGetProperties = device_properties;
	t->pfnGetComputeProperties = compute_properties;
	t->pfnGetModuleProperties = module_properties;
	t->pfnGetCommandQueueGroupProperties = queue_groups;
	t->pfnGetMemoryProperties = memory_properties;
	t->pfnGetGlobalTimestamps = global_timestamps;
}

static ze_result_t context_create(ze_driver_handle_t driver, const ze_context_desc_t *desc, ze_context_handle_t *out) {
	*out = new_handle(sizeof **out);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t context_destroy(ze_context_handle_t context) {
	require(!context->pools, "a context outlives its event pools");
	return free_handle(context, sizeof *context);
}

static ze_result_t make_resident(ze_context_handle_t context, ze_device_handle_t device, void *p, size_t size) {
	return ZE_RESULT_SUCCESS;
}

void fill_context(ze_context_dditable_t *t, ze_api_version_t version) {
	t->pfnCreate = context_create;
	t->pfnDestroy = context_destroy;
	t->pfnMakeMemoryResident = make_resident;
}

static ze_context_handle_t default_context(void) {
	static struct _ze_context_handle_t context;
	return &context;
}

// This is the table of the zer* functions.
void fill_runtime(void *t, ze_api_version_t version) { newer_slot(t, version, 14, 3, default_context); }
