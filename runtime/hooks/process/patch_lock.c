#include "runtime/hooks/process/patch_lock.h"

#include "tracepoints/module_key.h"

#define RECORDER_PATIENCE_NS (500 * QP_MS)

struct qp_patch_state *qp_patch_try_lock(void)
{
	struct qp_control *control = qp_process.control;
	struct qp_patch_state *state = &control->patching;
	uint32_t holder = QP_LOAD(state->lock);
	if ((holder == QP_PATCHER_RECORDER &&
	     qp_process_now_ns() < QP_LOAD(control->heartbeat_ns) + RECORDER_PATIENCE_NS) ||
	    !QP_SWAP_IF(state->lock, holder, QP_PATCHER_PROCESS))
		return NULL;
	QP_ADD(state->lock_count, 1);
	return state;
}

struct qp_patch_state *qp_patch_lock(void)
{
	struct qp_patch_state *state;
	while (!(state = qp_patch_try_lock()))
		qp_sleep(QP_MS);
	return state;
}

void qp_patch_unlock(void)
{
	QP_SWAP_IF(qp_process.control->patching.lock, QP_PATCHER_PROCESS, QP_PATCHER_NONE);
}

/* The first place that holds these sites, or else the first that was never used. */
static uint32_t find_table(const struct qp_patch_state *state, uint64_t sites)
{
	uint32_t index = 0, count = QP_MIN(QP_LOAD(state->table_count), QP_MAX_SITE_TABLES);
	while (index < count && state->tables[index].sites != sites)
		index++;
	return index;
}

bool qp_patch_list(const struct qp_sites *sites, uint64_t key)
{
	struct qp_patch_state *state = &qp_process.control->patching;
	uint32_t index = find_table(state, 0);
	if (sites->error || index == QP_MAX_SITE_TABLES)
		return false;
	size_t size = sites->segments.count * sizeof(*sites->segments.headers);
	state->tables[index] = (struct qp_site_table){
		.sites = (uintptr_t)sites->sites,
		.count = sites->count,
		.key = key,
		.bias = sites->segments.bias,
		.headers = (uintptr_t)sites->segments.headers,
		.headers_size = size,
		.headers_hash = qp_module_key(sites->segments.headers, size),
	};
	QP_STORE(state->table_count, QP_MAX(state->table_count, index + 1));
	return true;
}

/* Until it is set up, a forked child still has its parent's control block. */
void qp_patch_unlist(const struct qp_sites *sites)
{
	if (!sites || !qp_gate_page.gate)
		return;
	struct qp_patch_state *state = qp_patch_lock();
	uint32_t index = find_table(state, (uintptr_t)sites->sites);
	if (index < QP_MAX_SITE_TABLES)
		state->tables[index] = (struct qp_site_table){ 0 };
	qp_patch_unlock();
}
