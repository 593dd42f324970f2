// Graphs, by their standard names and by Intel's earlier ones.
#include "driver.h"

static bool is_recording(const struct graph *graph) { return graph && graph->recording; }

// A list joins a recording by waiting for an event that was signalled in it.
ze_command_list_handle_t recorded_into(ze_command_list_handle_t list, EVENTS) {
	for (uint32_t i = 0; i < wait_count && !is_recording(list->graph); i++)
		list->graph = waits[i]->graph;
	if (!is_recording(list->graph))
		return NULL;
	if (signal)
		signal->graph = list->graph;
	return list->graph->commands;
}

static ze_result_t create(ze_context_handle_t context, void *next, struct graph **out) {
	*out = calloc(1, sizeof **out);
	return list_create(context, NULL, &(ze_command_list_desc_t){0}, &(*out)->commands);
}

static ze_result_t destroy(struct graph *graph) { return list_destroy(graph->commands); }

static ze_result_t begin_into(ze_command_list_handle_t list, struct graph *graph, void *next) {
	list->graph = graph;
	graph->recording = true;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t begin(ze_command_list_handle_t list, void *next) {
	struct graph *graph;
	create(list->context, NULL, &graph);
	return begin_into(list, graph, next);
}

// ZE_RESULT_QUERY_TRUE or QUERY_FALSE.
static ze_result_t is_enabled(ze_command_list_handle_t list) {
	return is_recording(list->graph) ? 0x78000022 : 0x78000023;
}

static ze_result_t end(ze_command_list_handle_t list, void *next, struct graph **out) {
	list->graph->recording = false;
	if (out)
		*out = list->graph;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t pause_recording(struct graph *graph) {
	graph->recording = false;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t resume_recording(struct graph *graph) {
	graph->recording = true;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t instantiate(struct graph *graph, void *next, ze_command_list_handle_t *out) {
	return list_clone(graph->commands, out);
}

static ze_result_t append_graph(ze_command_list_handle_t list, ze_command_list_handle_t executable, void *next,
		EVENTS) {
	append(list, (struct command){.op = NOTHING}, NULL, wait_count, waits);
	engine_submit(&list->engine, executable->commands, executable->count);
	return append(list, (struct command){.op = NOTHING}, signal, 0, NULL);
}

void fill_graph_entries(ze_command_list_dditable_t *t, ze_api_version_t version) {
	newer_slot(t, version, 17, 45, begin);
	newer_slot(t, version, 17, 46, begin_into);
	newer_slot(t, version, 17, 47, is_enabled);
	newer_slot(t, version, 17, 48, end);
	newer_slot(t, version, 17, 50, append_graph);
}

void fill_graph(void *t, ze_api_version_t version) {
	newer_slot(t, version, 17, 0, create);
	newer_slot(t, version, 17, 3, instantiate);
	newer_slot(t, version, 17, 6, destroy);
}

void fill_executable_graph(void *t, ze_api_version_t version) { newer_slot(t, version, 17, 1, list_destroy); }

// Three of the earlier functions have their last two parameters the other way round.
static ze_result_t create_exp(ze_context_handle_t context, struct graph **out, void *next) {
	return create(context, next, out);
}

static ze_result_t end_exp(ze_command_list_handle_t list, struct graph **out, void *next) {
	return end(list, next, out);
}

static ze_result_t instantiate_exp(struct graph *graph, ze_command_list_handle_t *out, void *next) {
	return instantiate(graph, next, out);
}

const struct extension graph_extensions[] = {
	{"zeGraphCreateExp", create_exp},
	{"zeGraphDestroyExp", destroy},
	{"zeCommandListBeginGraphCaptureExp", begin},
	{"zeCommandListBeginCaptureIntoGraphExp", begin_into},
	{"zeCommandListEndGraphCaptureExp", end_exp},
	{"zeGraphPauseCaptureExt", pause_recording},
	{"zeGraphResumeCaptureExt", resume_recording},
	{"zeCommandListInstantiateGraphExp", instantiate_exp},
	{"zeCommandListAppendGraphExp", append_graph},
	{"zeExecutableGraphDestroyExp", list_destroy},
	{NULL, NULL},
};
