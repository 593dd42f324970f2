// Allocations and images. All three kinds are OpenCL shared virtual memory, which on a CPU is plain memory.
#include "driver.h"

static struct allocation {
	struct allocation *next;
	char *base;
	size_t size;
	ze_memory_type_t type;
	ze_device_handle_t device;
} *allocations;

static pthread_mutex_t allocations_lock = PTHREAD_MUTEX_INITIALIZER;

// find returns the allocation that holds p, or one of unknown type.
static struct allocation find(const void *p, bool remove) {
	struct allocation found = {0};
	pthread_mutex_lock(&allocations_lock);
	for (struct allocation **link = &allocations, *a; (a = *link); link = &a->next) {
		if ((uintptr_t)p - (uintptr_t)a->base < a->size) {
			found = *a;
			if (remove) {
				*link = a->next;
				free(a);
			}
			break;
		}
	}
	pthread_mutex_unlock(&allocations_lock);
	return found;
}

bool allocated(const void *p) { return find(p, false).base; }

static ze_result_t allocate(ze_memory_type_t type, size_t size, ze_device_handle_t device, void **out) {
	if (!size || size > 1 << 30)
		return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
	*out = cl->clSVMAlloc(cl_ctx, CL_MEM_READ_WRITE, size, 0);
	if (!*out)
		return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
	struct allocation *a = malloc(sizeof *a);
	pthread_mutex_lock(&allocations_lock);
	*a = (struct allocation){allocations, *out, size, type, device};
	allocations = a;
	pthread_mutex_unlock(&allocations_lock);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t alloc_shared(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *device_desc,
		const ze_host_mem_alloc_desc_t *host_desc, size_t size, size_t alignment, ze_device_handle_t device, void **out) {
	return allocate(ZE_MEMORY_TYPE_SHARED, size, device, out);
}

static ze_result_t alloc_device(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *desc, size_t size,
		size_t alignment, ze_device_handle_t device, void **out) {
	return allocate(ZE_MEMORY_TYPE_DEVICE, size, device, out);
}

static ze_result_t alloc_host(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *desc, size_t size,
		size_t alignment, void **out) {
	return allocate(ZE_MEMORY_TYPE_HOST, size, NULL, out);
}

static ze_result_t mem_free(ze_context_handle_t context, void *p) {
	struct allocation a = find(p, true);
	if (!a.base)
		return ZE_RESULT_ERROR_INVALID_ARGUMENT;
	cl->clSVMFree(cl_ctx, a.base);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t mem_free_ext(ze_context_handle_t context, const ze_memory_free_ext_desc_t *desc, void *p) {
	return mem_free(context, p);
}

static ze_result_t properties(ze_context_handle_t context, const void *p, ze_memory_allocation_properties_t *out,
		ze_device_handle_t *device) {
	struct allocation a = find(p, false);
	out->type = a.type;
	out->id = (uintptr_t)a.base;
	out->pageSize = 4096;
	if (device)
		*device = a.device;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t address_range(ze_context_handle_t context, const void *p, void **base, size_t *size) {
	struct allocation a = find(p, false);
	if (base)
		*base = a.base;
	if (size)
		*size = a.size;
	return a.base ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNKNOWN;
}

// The handle is the pointer, repeated to its end, so that a truncated copy is caught.
static ze_result_t get_ipc_handle(ze_context_handle_t context, const void *p, ze_ipc_mem_handle_t *handle) {
	for (size_t at = 0; at < sizeof handle->data; at += sizeof p)
		memcpy(handle->data + at, &p, sizeof p);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t open_ipc_handle(ze_context_handle_t context, ze_device_handle_t device, ze_ipc_mem_handle_t handle,
		ze_ipc_memory_flags_t flags, void **out) {
	if (memcmp(handle.data, handle.data + sizeof *out, sizeof handle.data - sizeof *out))
		return ZE_RESULT_ERROR_INVALID_ARGUMENT;
	memcpy(out, handle.data, sizeof *out);
	return ZE_RESULT_SUCCESS;
}

void fill_mem(ze_mem_dditable_t *t, ze_api_version_t version) {
	t->pfnAllocShared = alloc_shared;
	t->pfnAllocDevice = alloc_device;
	t->pfnAllocHost = alloc_host;
	t->pfnFree = mem_free;
	t->pfnFreeExt = mem_free_ext;
	t->pfnGetAllocProperties = properties;
	t->pfnGetAddressRange = address_range;
	t->pfnGetIpcHandle = get_ipc_handle;
	t->pfnOpenIpcHandle = open_ipc_handle;
}

// An image is only a handle.
static ze_result_t image_create(ze_context_handle_t context, ze_device_handle_t device, const ze_image_desc_t *desc,
		ze_image_handle_t *out) {
	*out = new_handle(1);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t image_destroy(ze_image_handle_t image) { return free_handle(image, 1); }

void fill_image(ze_image_dditable_t *t, ze_api_version_t version) {
	t->pfnCreate = image_create;
	t->pfnDestroy = image_destroy;
}
