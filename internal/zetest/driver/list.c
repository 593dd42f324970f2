// Command queues and command lists.
#include "driver.h"

static ze_result_t queue_create(ze_context_handle_t context, ze_device_handle_t device,
		const ze_command_queue_desc_t *desc, ze_command_queue_handle_t *out) {
	*out = new_handle(sizeof **out);
	engine_start(&(*out)->engine, desc);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t queue_destroy(ze_command_queue_handle_t queue) {
	engine_stop(&queue->engine);
	return free_handle(queue, sizeof *queue);
}

static ze_result_t submit_lists(struct engine *engine, uint32_t count, ze_command_list_handle_t *lists) {
	if (!count || !lists)
		return ZE_RESULT_ERROR_INVALID_SIZE;
	for (uint32_t i = 0; i < count; i++)
		if (lists[i]->immediate)
			return ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE;
	for (uint32_t i = 0; i < count; i++)
		engine_submit(engine, lists[i]->commands, lists[i]->count);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t execute(ze_command_queue_handle_t queue, uint32_t count, ze_command_list_handle_t *lists,
		ze_fence_handle_t fence) {
	ze_result_t status = submit_lists(&queue->engine, count, lists);
	if (fence && !status)
		engine_submit(&queue->engine, &(struct command){FENCE, .fence = fence}, 1);
	return status;
}

static ze_result_t queue_wait(ze_command_queue_handle_t queue, uint64_t timeout) {
	return await(&queue->engine.idle, timeout);
}

void fill_command_queue(ze_command_queue_dditable_t *t, ze_api_version_t version) {
	*t = (ze_command_queue_dditable_t){.pfnCreate = queue_create, .pfnDestroy = queue_destroy,
		.pfnExecuteCommandLists = execute, .pfnSynchronize = queue_wait};
}

ze_result_t list_create(ze_context_handle_t context, ze_device_handle_t device,
		const ze_command_list_desc_t *desc, ze_command_list_handle_t *out) {
	*out = new_handle(sizeof **out);
	**out = (struct _ze_command_list_handle_t){context, .in_order = desc->flags & LIST_FLAG_IN_ORDER};
	return ZE_RESULT_SUCCESS;
}

static ze_result_t list_create_immediate(ze_context_handle_t context, ze_device_handle_t device,
		const ze_command_queue_desc_t *desc, ze_command_list_handle_t *out) {
	*out = new_handle(sizeof **out);
	**out = (struct _ze_command_list_handle_t){context, .immediate = true, .in_order = desc->flags & QUEUE_FLAG_IN_ORDER};
	engine_start(&(*out)->engine, desc);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t list_reset(ze_command_list_handle_t list) {
	for (size_t i = 0; i < list->count; i++) {
		free(list->commands[i].waits);
		free(list->commands[i].kernel);
	}
	free(list->commands);
	list->commands = NULL, list->count = 0;
	return ZE_RESULT_SUCCESS;
}

ze_result_t list_destroy(ze_command_list_handle_t list) {
	if (list->immediate)
		engine_stop(&list->engine);
	if (list->is_gone)
		*list->is_gone = true;
	list_reset(list);
	return free_handle(list, sizeof *list);
}

static ze_result_t list_close(ze_command_list_handle_t list) { return ZE_RESULT_SUCCESS; }

static ze_result_t list_wait(ze_command_list_handle_t list, uint64_t timeout) {
	return list->immediate ? await(&list->engine.idle, timeout) : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

static void *duplicate(const void *p, size_t size) { return p ? memcpy(malloc(size + 1), p, size) : NULL; }

static void keep(ze_command_list_handle_t list, struct command c) {
	c.waits = duplicate(c.waits, c.wait_count * sizeof *c.waits);
	c.kernel = duplicate(c.kernel, sizeof *c.kernel);
	list->commands = realloc(list->commands, (list->count + 1) * sizeof c);
	list->commands[list->count++] = c;
}

ze_result_t append(ze_command_list_handle_t list, struct command c, EVENTS) {
	if (signal) {
		require(signal->context == list->context, "a list and its events are of one context");
		if (signal->counter_based && !list->in_order)
			return ZE_RESULT_ERROR_INVALID_ARGUMENT;
		if (list->in_order && !signal->counter_based && fault("in-order-refuses"))
			return ZE_RESULT_ERROR_INVALID_ARGUMENT;
		c.drops_signal = list->in_order && !signal->counter_based && fault("in-order-drops");
		c.awaits_signal = list->in_order && !signal->counter_based && fault("in-order-waits");
	}
	c.signal = signal, c.wait_count = wait_count, c.waits = waits;
	list = recorded_into(list, signal, wait_count, waits) ?: list;
	if (!list->immediate) {
		keep(list, c);
		return ZE_RESULT_SUCCESS;
	}
	if (signal)
		note_signal(list, &c);
	engine_submit(&list->engine, &c, 1);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t append_kernel(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
		const ze_group_count_t *groups, EVENTS) {
	if (!kernel || !groups)
		return kernel ? ZE_RESULT_ERROR_INVALID_NULL_POINTER : ZE_RESULT_ERROR_INVALID_NULL_HANDLE;
	return append(list, (struct command){KERNEL, .kernel = kernel, .groups = *groups}, signal, wait_count, waits);
}

static ze_result_t append_kernel_with_arguments(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
		ze_group_count_t groups, ze_group_count_t size, void **arguments, const void *next, EVENTS) {
	memcpy(kernel->group, &size, sizeof size);
	set_arguments(kernel, arguments);
	return append_kernel(list, kernel, &groups, signal, wait_count, waits);
}

ze_result_t append_copy(ze_command_list_handle_t list, void *dst, const void *src, size_t size, EVENTS) {
	if (!dst || !src)
		return ZE_RESULT_ERROR_INVALID_NULL_POINTER;
	return append(list, (struct command){COPY, .dst = dst, .src = src, .size = size}, signal, wait_count, waits);
}

static ze_result_t append_fill(ze_command_list_handle_t list, void *dst, const void *pattern, size_t pattern_size,
		size_t size, EVENTS) {
	struct command c = {FILL, .dst = dst, .size = size, .pattern_size = pattern_size};
	if (!pattern_size || pattern_size > sizeof c.pattern)
		return ZE_RESULT_ERROR_INVALID_SIZE;
	memcpy(c.pattern, pattern, pattern_size);
	return append(list, c, signal, wait_count, waits);
}

static ze_result_t append_timestamp(ze_command_list_handle_t list, uint64_t *dst, EVENTS) {
	return append(list, (struct command){TIMESTAMP, .dst = (char *)dst}, signal, wait_count, waits);
}

static ze_result_t append_barrier(ze_command_list_handle_t list, EVENTS) {
	return append(list, (struct command){.op = NOTHING}, signal, wait_count, waits);
}

static ze_result_t append_signal(ze_command_list_handle_t list, ze_event_handle_t event) {
	return append_barrier(list, event, 0, NULL);
}

static ze_result_t append_wait(ze_command_list_handle_t list, uint32_t count, ze_event_handle_t *events) {
	return append_barrier(list, NULL, count, events);
}

static ze_result_t append_reset(ze_command_list_handle_t list, ze_event_handle_t event) {
	require(!event->counter_based, "a counter-based event is never reset");
	return append(list, (struct command){RESET, .target = event}, NULL, 0, NULL);
}

// On Intel's driver a signal hangs an in-order list. Ending the process is quicker to test for.
static ze_result_t append_query(ze_command_list_handle_t list, uint32_t count, ze_event_handle_t *events, void *dst,
		const size_t *offsets, EVENTS) {
	require(!list->in_order || !signal, "a timestamp query on an in-order list signals no event");
	if (count != 1 || offsets)
		return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
	return append(list, (struct command){QUERY, .dst = dst, .target = events[0]}, signal, wait_count, waits);
}

static ze_result_t append_lists(ze_command_list_handle_t list, uint32_t count, ze_command_list_handle_t *lists, EVENTS) {
	append_wait(list, wait_count, waits);
	ze_result_t status = submit_lists(&list->engine, count, lists);
	return status ? status : append_signal(list, signal);
}

void fill_command_list(ze_command_list_dditable_t *t, ze_api_version_t version) {
	t->pfnCreate = list_create;
	t->pfnCreateImmediate = list_create_immediate;
	t->pfnDestroy = list_destroy;
	t->pfnClose = list_close;
	t->pfnReset = list_reset;
	t->pfnAppendLaunchKernel = t->pfnAppendLaunchCooperativeKernel = append_kernel;
	t->pfnAppendMemoryCopy = append_copy;
	t->pfnAppendMemoryFill = append_fill;
	t->pfnAppendWriteGlobalTimestamp = append_timestamp;
	t->pfnAppendBarrier = append_barrier;
	t->pfnAppendSignalEvent = append_signal;
	t->pfnAppendWaitOnEvents = append_wait;
	t->pfnAppendEventReset = append_reset;
	t->pfnAppendQueryKernelTimestamps = append_query;
	newer_slot(t, version, 6, 28, list_wait);
	newer_slot(t, version, 14, 37, append_kernel_with_arguments);
	fill_graph_entries(t, version);
}

ze_result_t list_clone(ze_command_list_handle_t list, ze_command_list_handle_t *out) {
	*out = new_handle(sizeof **out);
	**out = (struct _ze_command_list_handle_t){list->context, .in_order = list->in_order};
	for (size_t i = 0; i < list->count; i++)
		keep(*out, list->commands[i]);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t next_command_id(ze_command_list_handle_t list, const void *desc, uint64_t *id) {
	*id = list->count;
	return ZE_RESULT_SUCCESS;
}

// Only a group count can be changed.
static ze_result_t update_commands(ze_command_list_handle_t list, const ze_base_desc_t *desc) {
	const struct {
		ze_base_desc_t base;
		uint64_t id;
		const ze_group_count_t *groups;
	} *change = desc->pNext;
	list->commands[change->id].groups = *change->groups;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t update_signal(ze_command_list_handle_t list, uint64_t id, ze_event_handle_t signal) {
	list->commands[id].signal = signal;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t update_kernels(ze_command_list_handle_t list, uint32_t count, uint64_t *ids, ze_kernel_handle_t *kernels) {
	for (uint32_t i = 0; i < count; i++)
		*list->commands[ids[i]].kernel = *kernels[i];
	return ZE_RESULT_SUCCESS;
}

void fill_command_list_exp(void *t, ze_api_version_t version) {
	newer_slot(t, version, 9, 0, list_clone);
	newer_slot(t, version, 9, 1, append_lists);
	newer_slot(t, version, 9, 2, next_command_id);
	newer_slot(t, version, 9, 3, update_commands);
	newer_slot(t, version, 9, 4, update_signal);
	newer_slot(t, version, 10, 7, update_kernels);
}
