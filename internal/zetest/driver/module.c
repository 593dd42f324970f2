// Modules and kernels. The native format is OpenCL C, which every OpenCL runtime can build.
#include "driver.h"

struct _ze_module_handle_t {
	cl_program cl;
};

// copy_text answers a size-then-fill query.
static ze_result_t copy_text(const char *text, size_t *size, char *out) {
	if (out && *size)
		snprintf(out, *size, "%s", text);
	else
		*size = strlen(text) + 1;
	return ZE_RESULT_SUCCESS;
}

static ze_module_build_log_handle_t build_log(cl_program program, bool failed) {
	size_t size = 0;
	if (program && failed)
		cl->clGetProgramBuildInfo(program, cl_device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
	char *text = calloc(1, size + 1);
	if (size)
		cl->clGetProgramBuildInfo(program, cl_device, CL_PROGRAM_BUILD_LOG, size, text, NULL);
	return (ze_module_build_log_handle_t)text;
}

static ze_result_t module_create(ze_context_handle_t context, ze_device_handle_t device, const ze_module_desc_t *desc,
		ze_module_handle_t *out, ze_module_build_log_handle_t *log) {
	if (!desc || !desc->pInputModule)
		return ZE_RESULT_ERROR_INVALID_NULL_POINTER;
	const char *input = (const char *)desc->pInputModule;
	cl_program program = NULL;
	if (desc->format == ZE_MODULE_FORMAT_NATIVE)
		program = cl->clCreateProgramWithSource(cl_ctx, 1, &input, &desc->inputSize, NULL);
	else if (cl->clCreateProgramWithIL)
		program = cl->clCreateProgramWithIL(cl_ctx, input, desc->inputSize, NULL);
	bool failed = !program || cl->clBuildProgram(program, 1, &cl_device, "-cl-kernel-arg-info", NULL, NULL);
	if (log)
		*log = build_log(program, failed);
	if (failed) {
		if (program)
			cl->clReleaseProgram(program);
		return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
	}
	*out = malloc(sizeof **out);
	(*out)->cl = program;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t module_destroy(ze_module_handle_t module) {
	cl->clReleaseProgram(module->cl);
	free(module);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t module_properties(ze_module_handle_t module, ze_module_properties_t *p) {
	p->flags = 0;
	return ZE_RESULT_SUCCESS;
}

void fill_module(ze_module_dditable_t *t, ze_api_version_t version) {
	t->pfnCreate = module_create;
	t->pfnDestroy = module_destroy;
	t->pfnGetProperties = module_properties;
}

static ze_result_t log_destroy(ze_module_build_log_handle_t log) {
	free(log);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t log_string(ze_module_build_log_handle_t log, size_t *size, char *out) {
	return copy_text((char *)log, size, out);
}

void fill_module_build_log(ze_module_build_log_dditable_t *t, ze_api_version_t version) {
	t->pfnDestroy = log_destroy;
	t->pfnGetString = log_string;
}

static cl_kernel_arg_address_qualifier address_space(ze_kernel_handle_t k, uint32_t index) {
	cl_kernel_arg_address_qualifier space = 0;
	cl->clGetKernelArgInfo(k->cl, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, NULL);
	return space;
}

static ze_result_t kernel_create(ze_module_handle_t module, const ze_kernel_desc_t *desc, ze_kernel_handle_t *out) {
	cl_kernel kernel = cl->clCreateKernel(module->cl, desc->pKernelName, NULL);
	if (!kernel)
		return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
	ze_kernel_handle_t k = *out = new_handle(sizeof *k);
	*k = (struct _ze_kernel_handle_t){.cl = kernel, .name = strdup(desc->pKernelName), .group = {1, 1, 1}};
	cl->clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof k->arguments.count, &k->arguments.count, NULL);
	require(k->arguments.count <= MAX_ARGS, "a kernel has few enough arguments for the test driver");
	for (int i = 0; i < k->arguments.count; i++)
		k->arguments.at[i].declared_local = address_space(k, i) == CL_KERNEL_ARG_ADDRESS_LOCAL;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t kernel_destroy(ze_kernel_handle_t k) {
	cl->clReleaseKernel(k->cl);
	free(k->name);
	return free_handle(k, sizeof *k);
}

static ze_result_t set_group_size(ze_kernel_handle_t k, uint32_t x, uint32_t y, uint32_t z) {
	if (!x || !y || !z || (uint64_t)x * y * z > 256)
		return ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
	memcpy(k->group, (uint32_t[]){x, y, z}, sizeof k->group);
	return ZE_RESULT_SUCCESS;
}

static uint32_t power_of_two_in(uint32_t n, uint32_t most) { return (n | most) & -(n | most); }

static ze_result_t suggest_group_size(ze_kernel_handle_t k, uint32_t nx, uint32_t ny, uint32_t nz, uint32_t *x,
		uint32_t *y, uint32_t *z) {
	*x = power_of_two_in(nx, 16), *y = power_of_two_in(ny, 16), *z = 1;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t set_argument(ze_kernel_handle_t k, uint32_t index, size_t size, const void *value) {
	if (index >= (uint32_t)k->arguments.count)
		return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX;
	// Intel's driver takes only the size for local memory, whatever the value.
	if (k->arguments.at[index].declared_local)
		value = NULL;
	if (value && size > MAX_ARG_SIZE)
		return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE;
	k->arguments.at[index].size = size;
	k->arguments.at[index].local = !value;
	if (value)
		memcpy(k->arguments.at[index].value, value, size);
	return ZE_RESULT_SUCCESS;
}

// For local memory Intel's driver gives 255, its mark for a size that was never set. A value here is always an int.
ze_result_t argument_size(ze_kernel_handle_t k, uint32_t index, uint32_t *size) {
	if (index >= (uint32_t)k->arguments.count)
		return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX;
	bool is_value = address_space(k, index) == CL_KERNEL_ARG_ADDRESS_PRIVATE;
	*size = k->arguments.at[index].declared_local ? 255 : is_value ? sizeof(int) : sizeof(void *);
	return ZE_RESULT_SUCCESS;
}

// Each argument points to its value, which for local memory is a size.
void set_arguments(ze_kernel_handle_t k, void **arguments) {
	for (uint32_t i = 0, size; !argument_size(k, i, &size); i++)
		set_argument(k, i, k->arguments.at[i].declared_local ? *(size_t *)arguments[i] : size, arguments[i]);
}

static ze_result_t set_indirect_access(ze_kernel_handle_t k, ze_kernel_indirect_access_flags_t flags) {
	return ZE_RESULT_SUCCESS;
}

static ze_result_t kernel_properties(ze_kernel_handle_t k, ze_kernel_properties_t *p) {
	*p = (ze_kernel_properties_t){.stype = p->stype, .pNext = p->pNext, .numKernelArgs = k->arguments.count,
		.maxSubgroupSize = 16, .maxNumSubgroups = 16};
	return ZE_RESULT_SUCCESS;
}

static ze_result_t kernel_name(ze_kernel_handle_t k, size_t *size, char *out) { return copy_text(k->name, size, out); }

void fill_kernel(ze_kernel_dditable_t *t, ze_api_version_t version) {
	t->pfnCreate = kernel_create;
	t->pfnDestroy = kernel_destroy;
	t->pfnSetGroupSize = set_group_size;
	t->pfnSuggestGroupSize = suggest_group_size;
	t->pfnSetArgumentValue = set_argument;
	t->pfnSetIndirectAccess = set_indirect_access;
	t->pfnGetProperties = kernel_properties;
	t->pfnGetName = kernel_name;
}

void run_kernel(const struct _ze_kernel_handle_t *k, ze_group_count_t groups) {
	// Engines share the OpenCL queue and each kernel's argument slots.
	static pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&running);
	for (int i = 0; i < k->arguments.count; i++) {
		const __typeof__(*k->arguments.at) *a = &k->arguments.at[i];
		void *pointer;
		memcpy(&pointer, a->value, sizeof pointer);
		if (!a->local && a->size == sizeof pointer && allocated(pointer))
			cl->clSetKernelArgSVMPointer(k->cl, i, pointer);
		else
			cl->clSetKernelArg(k->cl, i, a->size, a->local ? NULL : a->value);
	}
	size_t local[] = {k->group[0], k->group[1], k->group[2]};
	size_t global[] = {local[0] * groups.groupCountX, local[1] * groups.groupCountY, local[2] * groups.groupCountZ};
	require(!cl->clEnqueueNDRangeKernel(cl_queue, k->cl, 3, NULL, global, local, 0, NULL, NULL), "a launch is valid");
	cl->clFinish(cl_queue);
	pthread_mutex_unlock(&running);
}
