// A Level Zero driver for tests. It runs kernels on the first OpenCL device, keeps a
// log of what ran, and ends the process when a caller breaks a rule of the
// specification. ../zetest.go lists its settings.
#pragma once
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <errno.h>
#include <level_zero/ze_ddi.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)
// Most entry points have no use for some of their parameters.
#pragma GCC diagnostic ignored "-Wunused-parameter"

// From versions of the specification that are newer than the headers.
enum {
	QUEUE_FLAG_IN_ORDER = 2,
	LIST_FLAG_IN_ORDER = 8,
	POOL_FLAG_MAPPED_TIMESTAMP = 8,
	COUNTER_FLAG_TIMESTAMP = 16,
	STYPE_COUNTER_BASED_POOL = 0x20014,
};

enum { MAX_ARGS = 32, MAX_ARG_SIZE = 256 };

struct _ze_context_handle_t {
	_Atomic int pools;
};

struct _ze_event_pool_handle_t {
	ze_context_handle_t context;
	uint32_t flags, count, live;
	bool counter_based;
	bool used[];
};

struct _ze_event_handle_t {
	ze_context_handle_t context;
	ze_event_pool_handle_t pool;
	uint32_t index;
	bool stamped, counter_based, signalled;
	// Submitted commands that will signal it. Only the latest counts if it is counter based.
	int in_flight;
	uint64_t latest, reached;
	ze_kernel_timestamp_data_t stamps;
	// What Intel's driver remembers of the last command that had it; see intel.c.
	bool offloaded, query_waits;
	const char *output;
	const bool *list_is_gone;
	// The recording that it was last signalled in.
	struct graph *graph;
};

struct arguments {
	int count;
	struct {
		size_t size;
		bool local, declared_local;
		char value[MAX_ARG_SIZE];
	} at[MAX_ARGS];
};

struct _ze_kernel_handle_t {
	cl_kernel cl;
	char *name;
	uint32_t group[3];
	struct arguments arguments;
};

struct command {
	enum { KERNEL, COPY, FILL, NOTHING, RESET, TIMESTAMP, QUERY, FENCE } op;
	ze_event_handle_t signal, *waits, target;
	uint32_t wait_count;
	bool drops_signal, awaits_signal;
	struct _ze_kernel_handle_t *kernel;
	ze_group_count_t groups;
	char *dst;
	const char *src;
	size_t size, pattern_size;
	char pattern[128];
	ze_fence_handle_t fence;
};

// An engine runs the commands of one queue or immediate list, in order, on a thread.
struct engine {
	pthread_t thread;
	struct job *first, **last;
	bool synchronous, stopping, idle;
};

struct _ze_command_queue_handle_t {
	struct engine engine;
};

struct _ze_command_list_handle_t {
	ze_context_handle_t context;
	bool immediate, in_order;
	struct engine engine;
	struct command *commands;
	size_t count;
	struct graph *graph; // the recording that it was last in
	bool *is_gone;       // outlives the list
};

// An executable graph is a regular list. A graph is never freed, so that lists and events may point to it.
struct graph {
	ze_command_list_handle_t commands;
	bool recording;
};

struct _ze_fence_handle_t {
	bool signalled;
};

// A list of these ends with one that has no name.
struct extension {
	const char *name;
	void *address;
};

// One lock guards every event, fence and engine; any change wakes every waiter.
extern pthread_mutex_t lock;
extern pthread_cond_t changed;

// Calls go straight to the OpenCL vendor's table, so that no tracer takes them for the program's.
extern const cl_icd_dispatch *cl;
extern cl_device_id cl_device;
extern cl_context cl_ctx;
extern cl_command_queue cl_queue;

// device.c
extern long kernel_us;
bool fault(const char *name);
void require(bool kept, const char *rule);
// These two get and free the memory behind a handle. It starts as zeros.
void *new_handle(size_t size);
ze_result_t free_handle(void *handle, size_t size);
uint64_t host_now(void);
uint64_t ticks_at(uint64_t host);
uint64_t kernel_stamp(uint64_t ticks);
void log_command(const char *name, uint64_t start, uint64_t end);
void fill_global(ze_global_dditable_t *, ze_api_version_t);
void fill_driver(ze_driver_dditable_t *, ze_api_version_t);
void fill_device(ze_device_dditable_t *, ze_api_version_t);
void fill_context(ze_context_dditable_t *, ze_api_version_t);
void fill_runtime(void *, ze_api_version_t);

// memory.c
bool allocated(const void *p);
void fill_mem(ze_mem_dditable_t *, ze_api_version_t);
void fill_image(ze_image_dditable_t *, ze_api_version_t);

// module.c
void run_kernel(const struct _ze_kernel_handle_t *k, ze_group_count_t groups);
ze_result_t argument_size(ze_kernel_handle_t, uint32_t index, uint32_t *size);
void set_arguments(ze_kernel_handle_t, void **arguments);
void fill_module(ze_module_dditable_t *, ze_api_version_t);
void fill_module_build_log(ze_module_build_log_dditable_t *, ze_api_version_t);
void fill_kernel(ze_kernel_dditable_t *, ze_api_version_t);

// event.c
ze_result_t await(const bool *condition, uint64_t timeout);
ze_result_t counter_event_create(ze_context_handle_t, ze_device_handle_t, const void *desc, ze_event_handle_t *);
void fill_event_pool(ze_event_pool_dditable_t *, ze_api_version_t);
void fill_event(ze_event_dditable_t *, ze_api_version_t);
void fill_fence(ze_fence_dditable_t *, ze_api_version_t);

// engine.c
extern bool all_idle;
void engine_start(struct engine *, const ze_command_queue_desc_t *);
void engine_submit(struct engine *, const struct command *, size_t count);
void engine_stop(struct engine *);

// list.c
#define EVENTS ze_event_handle_t signal, uint32_t wait_count, ze_event_handle_t *waits
ze_result_t list_create(ze_context_handle_t, ze_device_handle_t, const ze_command_list_desc_t *,
		ze_command_list_handle_t *);
ze_result_t list_clone(ze_command_list_handle_t, ze_command_list_handle_t *);
ze_result_t list_destroy(ze_command_list_handle_t);
ze_result_t append(ze_command_list_handle_t, struct command, EVENTS);
ze_result_t append_copy(ze_command_list_handle_t, void *dst, const void *src, size_t size, EVENTS);
void fill_command_queue(ze_command_queue_dditable_t *, ze_api_version_t);
void fill_command_list(ze_command_list_dditable_t *, ze_api_version_t);
void fill_command_list_exp(void *, ze_api_version_t);

// graph.c
// Returns the list that takes a command in the place of this one, or NULL if this one is not recording.
ze_command_list_handle_t recorded_into(ze_command_list_handle_t, EVENTS);
extern const struct extension graph_extensions[];
void fill_graph_entries(ze_command_list_dditable_t *, ze_api_version_t);
void fill_graph(void *, ze_api_version_t);
void fill_executable_graph(void *, ze_api_version_t);

// intel.c
void note_signal(ze_command_list_handle_t, const struct command *);
void after_query(ze_event_handle_t, ze_result_t status);
void after_wait(ze_event_handle_t, ze_result_t status);
void forget_list(ze_event_handle_t);
ze_result_t extension_function(ze_driver_handle_t, const char *name, void **function);

// newer_slot fills an entry that the headers lack, if the caller's table is new enough to have it.
#define newer_slot(table, version, minor, index, function) \
	if ((version) >= ZE_MAKE_VERSION(1, minor)) \
	((void **)(table))[index] = (void *)(function)
