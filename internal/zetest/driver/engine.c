// The threads that run commands.
#include "driver.h"

// A job is one execution of a command. It owns copies, so the list may be reset under it.
struct job {
	struct job *next;
	struct command command;
	struct _ze_kernel_handle_t kernel;
	uint64_t serial;
	struct wait {
		ze_event_handle_t event;
		uint64_t serial;
	} waits[];
};

// all_idle is set while no engine has a job.
static size_t jobs;
bool all_idle = true;

// A wait for a counter-based event is a wait for the command that had it at submission.
static bool over(struct wait w) { return w.event->counter_based ? w.event->reached >= w.serial : w.event->signalled; }

// work does what the command says, and returns its name in the log, or NULL if it is no work.
static const char *work(const struct job *job) {
	const struct command *c = &job->command;
	switch (c->op) {
	case KERNEL:
		run_kernel(&job->kernel, c->groups);
		if (kernel_us)
			usleep(kernel_us);
		return job->kernel.name;
	case COPY:
		memmove(c->dst, c->src, c->size);
		return "zeCommandListAppendMemoryCopy";
	case FILL:
		for (size_t i = 0; i < c->size; i++)
			c->dst[i] = c->pattern[i % c->pattern_size];
		return "zeCommandListAppendMemoryFill";
	case TIMESTAMP:
		*(uint64_t *)c->dst = ticks_at(host_now());
		return NULL;
	case QUERY:
		*(ze_kernel_timestamp_result_t *)c->dst = (ze_kernel_timestamp_result_t){c->target->stamps, c->target->stamps};
		return NULL;
	default:
		return NULL;
	}
}

static void finish(const struct job *job, uint64_t start, uint64_t end) {
	const struct command *c = &job->command;
	ze_event_handle_t e = c->signal;
	if (e) {
		e->in_flight--;
		e->reached = job->serial;
		if (!c->drops_signal && (!e->counter_based || e->latest == job->serial)) {
			e->stamps = (ze_kernel_timestamp_data_t){kernel_stamp(ticks_at(start)), kernel_stamp(ticks_at(end))};
			e->signalled = true;
		}
	}
	if (c->op == RESET) {
		c->target->signalled = false;
		c->target->stamps = (ze_kernel_timestamp_data_t){0};
	}
	if (c->op == FENCE)
		c->fence->signalled = true;
}

// Intel's in-order lists wait for a command's event before they go on. This is that wait, slowed down.
static void await_own_signal(ze_event_handle_t e) {
	pthread_mutex_unlock(&lock);
	usleep(2000);
	pthread_mutex_lock(&lock);
	require(e->signalled, "an event stays signalled until its in-order list has gone on");
}

static void *run(void *arg) {
	struct engine *engine = arg;
	pthread_mutex_lock(&lock);
	while (engine->first || !engine->stopping) {
		struct job *job = engine->first;
		if (!job) {
			pthread_cond_wait(&changed, &lock);
			continue;
		}
		for (uint32_t i = 0; i < job->command.wait_count; i++)
			while (!over(job->waits[i]))
				pthread_cond_wait(&changed, &lock);
		pthread_mutex_unlock(&lock);

		uint64_t start = host_now();
		ticks_at(start);
		const char *name = work(job);
		uint64_t end = fault("instant") ? start : host_now();
		if (name)
			log_command(name, start, end);

		pthread_mutex_lock(&lock);
		finish(job, start, end);
		if (job->command.awaits_signal)
			await_own_signal(job->command.signal);
		if (!(engine->first = job->next)) {
			engine->last = &engine->first;
			engine->idle = true;
		}
		free(job);
		all_idle = --jobs == 0;
		pthread_cond_broadcast(&changed);
	}
	pthread_mutex_unlock(&lock);
	return NULL;
}

void engine_start(struct engine *engine, const ze_command_queue_desc_t *desc) {
	*engine = (struct engine){.last = &engine->first, .idle = true,
		.synchronous = desc->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
	pthread_create(&engine->thread, NULL, run, engine);
}

void engine_submit(struct engine *engine, const struct command *commands, size_t count) {
	static uint64_t serial;
	pthread_mutex_lock(&lock);
	for (const struct command *c = commands; c < commands + count; c++) {
		struct job *job = malloc(sizeof *job + c->wait_count * sizeof *job->waits);
		job->next = NULL, job->command = *c, job->serial = ++serial;
		if (c->kernel)
			job->kernel = *c->kernel;
		for (uint32_t i = 0; i < c->wait_count; i++)
			job->waits[i] = (struct wait){c->waits[i], c->waits[i]->latest};
		if (c->signal) {
			c->signal->in_flight++;
			c->signal->latest = serial;
			c->signal->signalled &= !c->signal->counter_based;
		}
		*engine->last = job;
		engine->last = &job->next;
		engine->idle = all_idle = false;
		jobs++;
	}
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	if (engine->synchronous)
		await(&engine->idle, UINT64_MAX);
}

void engine_stop(struct engine *engine) {
	pthread_mutex_lock(&lock);
	engine->stopping = true;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	pthread_join(engine->thread, NULL);
}
