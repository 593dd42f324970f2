// What Intel's drivers do beyond the specification, as read in their source: their
// extensions, and the side effects of asking after an event. ../zetest.go lists the faults.
#include "driver.h"

// note_signal is for a command that has an event, as it goes onto an immediate list.
void note_signal(ze_command_list_handle_t list, const struct command *c) {
	ze_event_handle_t e = c->signal;
	e->offloaded = fault("copy-offload") && c->op == COPY && list->in_order;
	e->query_waits = fault("query-waits") && c->op == KERNEL && list->in_order && e->stamped;
	if (fault("prints") && c->op == KERNEL)
		e->output = c->kernel->name;
	if (fault("remembers-list") && !list->is_gone)
		list->is_gone = calloc(1, sizeof(bool));
	e->list_is_gone = list->is_gone;
}

// Intel's driver writes to the list here.
void forget_list(ze_event_handle_t e) {
	require(!e->list_is_gone || !*e->list_is_gone, "an event is seen signalled before its immediate list is destroyed");
	e->list_is_gone = NULL;
}

// Intel's driver would wait for up to five seconds. Ending the process is quicker to test for.
void after_query(ze_event_handle_t e, ze_result_t status) {
	require(!status || !e->query_waits, "a kernel's event with timestamps is not queried while the query would wait");
	if (!status)
		forget_list(e);
}

void after_wait(ze_event_handle_t e, ze_result_t status) {
	if (status)
		return;
	forget_list(e);
	if (e->output)
		puts(e->output);
	e->output = NULL;
	if (e->offloaded)
		await(&all_idle, UINT64_MAX);
}

static ze_result_t event_address(ze_event_handle_t e, uint64_t *value, uint64_t *address) {
	if (e->stamped && !e->counter_based)
		return ZE_RESULT_ERROR_INVALID_ARGUMENT;
	*value = true;
	*address = (uintptr_t)&e->signalled;
	return ZE_RESULT_SUCCESS;
}

// Unlike every other append, it has its event last.
static ze_result_t append_copy_with_parameters(ze_command_list_handle_t list, void *dst, const void *src, size_t size,
		const void *next, uint32_t wait_count, ze_event_handle_t *waits, ze_event_handle_t signal) {
	return append_copy(list, dst, src, size, signal, wait_count, waits);
}

static ze_result_t kernel_address(ze_kernel_handle_t k, uint64_t *address) {
	*address = (uintptr_t)k;
	return ZE_RESULT_SUCCESS;
}

// The NPU's graph is a kernel here, which runs as four groups.
static ze_result_t npu_execute(ze_command_list_handle_t list, ze_kernel_handle_t graph, void *query, EVENTS) {
	return append(list, (struct command){KERNEL, .kernel = graph, .groups = {4, 1, 1}}, signal, wait_count, waits);
}

static ze_result_t npu_initialize(ze_command_list_handle_t list, ze_kernel_handle_t graph, EVENTS) {
	return append(list, (struct command){.op = NOTHING}, signal, wait_count, waits);
}

// The last entry stands for all the others of the real table.
static void *const npu_graph_table[] = {[5] = npu_initialize, [6] = npu_execute, [30] = kernel_address};

static const struct extension extensions[] = {
	{"zexCounterBasedEventCreate2", counter_event_create},
	{"zexEventGetDeviceAddress", event_address},
	{"zexKernelGetArgumentSize", argument_size},
	{"zexKernelGetBaseAddress", kernel_address},
	{"zexCommandListAppendMemoryCopyWithParameters", append_copy_with_parameters},
	{"ZE_extension_graph", (void *)npu_graph_table},
	{NULL, NULL},
};

static void *find(const struct extension *list, const char *name) {
	while (list->name && strcmp(list->name, name))
		list++;
	return list->address;
}

ze_result_t extension_function(ze_driver_handle_t driver, const char *name, void **function) {
	*function = find(extensions, name) ?: find(graph_extensions, name);
	return *function ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}
