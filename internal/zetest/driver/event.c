// Event pools, events and fences.
#include "driver.h"

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

ze_result_t await(const bool *condition, uint64_t timeout) {
	struct timespec until;
	clock_gettime(CLOCK_REALTIME, &until);
	uint64_t ns = until.tv_nsec + timeout % 1000000000;
	until = (struct timespec){until.tv_sec + timeout / 1000000000 + ns / 1000000000, ns % 1000000000};
	pthread_mutex_lock(&lock);
	while (!*condition && timeout && !pthread_cond_timedwait(&changed, &lock, &until))
		;
	bool met = *condition;
	pthread_mutex_unlock(&lock);
	return met ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

static ze_result_t set(bool *flag, bool value) {
	pthread_mutex_lock(&lock);
	*flag = value;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t pool_create(ze_context_handle_t context, const ze_event_pool_desc_t *desc, uint32_t device_count,
		ze_device_handle_t *devices, ze_event_pool_handle_t *out) {
	if (!desc)
		return ZE_RESULT_ERROR_INVALID_NULL_POINTER;
	if (desc->flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP) {
		require(!(desc->flags & POOL_FLAG_MAPPED_TIMESTAMP), "the two timestamp flags are not combined");
		require(!(desc->flags & ZE_EVENT_POOL_FLAG_IPC), "a pool that other processes open has no timestamps");
		if (fault("no-stamps"))
			return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
	}
	ze_event_pool_handle_t pool = *out = new_handle(sizeof *pool + desc->count);
	pool->context = context, pool->flags = desc->flags, pool->count = desc->count;
	// Like Intel's driver, it looks no further than the first extension.
	const ze_base_desc_t *next = desc->pNext;
	pool->counter_based = next && (int)next->stype == STYPE_COUNTER_BASED_POOL;
	context->pools++;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t pool_destroy(ze_event_pool_handle_t pool) {
	require(!pool->live, "a pool outlives its events");
	pool->context->pools--;
	return free_handle(pool, sizeof *pool + pool->count);
}

static ze_result_t pool_flags(ze_event_pool_handle_t pool, uint32_t *flags) {
	*flags = pool->flags;
	return ZE_RESULT_SUCCESS;
}

void fill_event_pool(ze_event_pool_dditable_t *t, ze_api_version_t version) {
	t->pfnCreate = pool_create;
	t->pfnDestroy = pool_destroy;
	newer_slot(t, version, 9, 7, pool_flags);
}

static ze_result_t event_create(ze_event_pool_handle_t pool, const ze_event_desc_t *desc, ze_event_handle_t *out) {
	require(desc->index < pool->count && !pool->used[desc->index], "an event has a free place in its pool");
	pool->used[desc->index] = true;
	__atomic_add_fetch(&pool->live, 1, __ATOMIC_SEQ_CST);
	*out = new_handle(sizeof **out);
	**out = (struct _ze_event_handle_t){pool->context, pool, desc->index, .counter_based = pool->counter_based,
		.signalled = pool->counter_based,
		.stamped = pool->flags & (ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP | POOL_FLAG_MAPPED_TIMESTAMP)};
	return ZE_RESULT_SUCCESS;
}

ze_result_t counter_event_create(ze_context_handle_t context, ze_device_handle_t device, const void *desc,
		ze_event_handle_t *out) {
	// Its flags lie where a pool's do.
	uint32_t flags = ((const ze_event_pool_desc_t *)desc)->flags;
	*out = new_handle(sizeof **out);
	**out = (struct _ze_event_handle_t){context, .counter_based = true, .signalled = true,
		.stamped = flags & COUNTER_FLAG_TIMESTAMP};
	return ZE_RESULT_SUCCESS;
}

static ze_result_t event_destroy(ze_event_handle_t e) {
	pthread_mutex_lock(&lock);
	require(!e->in_flight, "an event is not destroyed while the device refers to it");
	pthread_mutex_unlock(&lock);
	if (e->pool) {
		e->pool->used[e->index] = false;
		__atomic_sub_fetch(&e->pool->live, 1, __ATOMIC_SEQ_CST);
	}
	return free_handle(e, sizeof *e);
}

static ze_result_t event_signal(ze_event_handle_t e) { return set(&e->signalled, true); }

static ze_result_t event_wait(ze_event_handle_t e, uint64_t timeout) {
	ze_result_t status = await(&e->signalled, timeout);
	after_wait(e, status);
	return status;
}

static ze_result_t event_status(ze_event_handle_t e) {
	ze_result_t status = await(&e->signalled, 0);
	after_query(e, status);
	return status;
}

static ze_result_t event_reset(ze_event_handle_t e) {
	require(!e->counter_based, "a counter-based event is never reset");
	forget_list(e);
	pthread_mutex_lock(&lock);
	e->signalled = false;
	e->stamps = (ze_kernel_timestamp_data_t){0};
	pthread_mutex_unlock(&lock);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t event_stamps(ze_event_handle_t e, ze_kernel_timestamp_result_t *out) {
	require(e->stamped, "only an event with a timestamp flag is asked for its stamps");
	pthread_mutex_lock(&lock);
	bool signalled = e->signalled;
	if (signalled)
		*out = (ze_kernel_timestamp_result_t){e->stamps, e->stamps};
	pthread_mutex_unlock(&lock);
	return signalled ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

void fill_event(ze_event_dditable_t *t, ze_api_version_t version) {
	t->pfnCreate = event_create;
	t->pfnDestroy = event_destroy;
	t->pfnHostSignal = event_signal;
	t->pfnHostSynchronize = event_wait;
	t->pfnQueryStatus = event_status;
	t->pfnHostReset = event_reset;
	t->pfnQueryKernelTimestamp = event_stamps;
	newer_slot(t, version, 15, 11, counter_event_create);
}

static ze_result_t fence_create(ze_command_queue_handle_t queue, const ze_fence_desc_t *desc, ze_fence_handle_t *out) {
	*out = new_handle(sizeof **out);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t fence_destroy(ze_fence_handle_t f) { return free_handle(f, sizeof *f); }

static ze_result_t fence_wait(ze_fence_handle_t f, uint64_t timeout) { return await(&f->signalled, timeout); }
static ze_result_t fence_status(ze_fence_handle_t f) { return await(&f->signalled, 0); }
static ze_result_t fence_reset(ze_fence_handle_t f) { return set(&f->signalled, false); }

void fill_fence(ze_fence_dditable_t *t, ze_api_version_t version) {
	*t = (ze_fence_dditable_t){fence_create, fence_destroy, fence_wait, fence_status, fence_reset};
}
