#include "runtime/recorder/lttng/channel_config.h"

#include <sys/sysinfo.h>

#include "common/files.h"
#include "runtime/recorder/collector/workers.h"
#include "runtime/recorder/lttng/writer.h"

/* What is not on disk dies with the daemon. */
#define FLUSH_PERIOD_NS (500 * QP_MS)
#define MIN_SUB_BUFFER (512 * QP_KIB)
#define USUAL_BUFFER_SIZE (32 * QP_MIB)
#define HISTORY_BUFFER_SIZE (64 * QP_MIB)
#define HISTORY_SECONDS 60
#define SPARSE_CALL_SIZE 8

/* Of a user-space channel. Where every possible CPU has one, a large machine gets smaller ones. */
static uint64_t buffer_count(const struct qp_session *session)
{
	return session->daemon->has_one_buffer ? 1 : (uint64_t)get_nprocs_conf();
}

static struct qp_channel_config config_of(const struct qp_session *session, uint64_t size)
{
	struct qp_channel_config config = {
		.domain = LTTNG_DOMAIN_UST,
		.sub_buffer_size = MIN_SUB_BUFFER,
		.sub_buffer_count = 4,
		.keep_last = session->plan->keep_last,
		.overwrite = session->overwrites,
		.flush_period_ns = session->overwrites || session->plan->url ? 0 : FLUSH_PERIOD_NS,
	};
	while (2 * config.sub_buffer_size * config.sub_buffer_count <= size)
		if (config.sub_buffer_count < 32)
			config.sub_buffer_count *= 2;
		else
			config.sub_buffer_size *= 2;
	return config;
}

static uint64_t function_buffer_size(const struct qp_session *session, uint64_t usual)
{
	uint64_t asked = session->plan->buffer_size;
	return asked ? asked : MIN(usual, 256 * QP_MIB / buffer_count(session));
}

/* Calls get a quarter of the buffer. On a busy machine the scheduler's events need the rest. */
uint32_t qp_call_rate_for_history(uint64_t buffer_size)
{
	uint64_t size = buffer_size ? buffer_size : HISTORY_BUFFER_SIZE;
	return (uint32_t)(size / 4 / HISTORY_SECONDS / SPARSE_CALL_SIZE);
}

struct qp_channel_config qp_batches_config(const struct qp_session *session)
{
	/* The recorder waits for room, so unless the buffer is the history a small one does. */
	bool large = session->overwrites || session->plan->buffer_size;
	uint64_t small =
		MIN(MAX(4, 2 * qp_workers_count()) * QP_MIB, 32 * QP_MIB / buffer_count(session));
	struct qp_channel_config config = config_of(
		session, large ? function_buffer_size(session, HISTORY_BUFFER_SIZE) : small);
	config.name = "qprof";
	config.typical_event = "qprof_recorder:watermark";
	config.blocking_ns = session->overwrites ? 0 : QP_WRITER_BLOCKING_NS;
	return config;
}

/* It never blocks: the wait would show as blocked time of the user's function. */
struct qp_channel_config qp_events_config(const struct qp_session *session)
{
	struct qp_channel_config config =
		config_of(session, function_buffer_size(session, USUAL_BUFFER_SIZE));
	config.name = "qprof-events";
	config.typical_event = session->plan->events ? *session->plan->events : "qprof:func_entry";
	return config;
}

struct qp_channel_config qp_kernel_config(const struct qp_session *session)
{
	struct qp_channel_config config =
		config_of(session, MIN(8 * QP_MIB, 128 * QP_MIB / get_nprocs_conf()));
	config.domain = LTTNG_DOMAIN_KERNEL;
	config.name = "qprof-kernel";
	config.typical_event = "sched_switch";
	return config;
}

struct qp_channel_config qp_metadata_config(void)
{
	return (struct qp_channel_config){
		.domain = LTTNG_DOMAIN_UST,
		.name = "metadata",
		.sub_buffer_size = 4 * QP_KIB,
		.sub_buffer_count = 2,
		.flush_period_ns = QP_METADATA_PERIOD_NS,
	};
}

uint64_t qp_channel_config_memory(const struct qp_session *session, struct qp_channel_config config)
{
	return config.sub_buffer_size * (config.sub_buffer_count + 1) * buffer_count(session);
}
