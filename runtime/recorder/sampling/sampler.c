#include "runtime/recorder/sampling/sampler.h"

#include <errno.h>
#include <unistd.h>

#include "runtime/recorder/clock.h"
#include "runtime/recorder/perf/registers.h"
#include "runtime/recorder/processes.h"
#include "runtime/recorder/sampling/samples.h"

/* Without the right to sample switches, sleeping threads are looked at instead. */
#define POLL_NS (5 * QP_MS)
#define THREADS_IN_A_POLL 32

enum {
	MAPPING_LANE,
	TIMER_LANE,
	SWITCH_LANE,
	LANES
};

struct sampler {
	struct qp_source source;
	struct qp_sampler_options options;
	struct qp_rings *rings;
	struct qp_address_spaces spaces;
	struct qp_stack_writer writer;
	pid_t own_pid;
	bool paused, lost_mappings;
	bool sleepers_are_unseen; /* they fell asleep before we looked */
	uint64_t next_poll_ns;    /* QP_NEVER if switches are sampled */
	unsigned poll_round;
};

static void on_loss(struct sampler *sampler, const struct qp_perf_record *record)
{
	QP_BATCH_ADD(&sampler->writer.batch, record, QP_ENTRY_LOSS, NULL,
		     record->until_ns - record->time_ns, record->lost);
	if (record->lane == MAPPING_LANE) {
		sampler->lost_mappings = true;
		return;
	}
	/* Without a stop, each thread's last sample would stand for all that were lost. */
	QP_BATCH_ADD(&sampler->writer.batch, record, QP_ENTRY_STOP, NULL, 0, 0);
	sampler->sleepers_are_unseen = true;
}

static void handle(const struct qp_perf_record *record, void *data)
{
	struct sampler *sampler = data;
	struct qp_thread_snapshot snapshot;
	if (record->type == PERF_RECORD_LOST) {
		on_loss(sampler, record);
	} else if (record->pid <= 0 || record->tid <= 0 || record->pid == sampler->own_pid) {
		return;
	} else if (record->type == PERF_RECORD_SAMPLE) {
		if (!sampler->paused && record->stack_size &&
		    qp_thread_snapshot_of(record, &snapshot))
			qp_samples_add(&sampler->writer, &sampler->spaces, record, &snapshot,
				       record->lane == SWITCH_LANE ? QP_ENTRY_WAITING : 0);
	} else {
		qp_address_spaces_update(&sampler->spaces, record);
		if (qp_perf_record_ends_code(record))
			QP_BATCH_ADD(&sampler->writer.batch, record, QP_ENTRY_STOP, NULL,
				     record->pid, record->tid);
	}
}

static void schedule_poll(struct sampler *sampler)
{
	sampler->next_poll_ns = qp_now_ns() + POLL_NS;
	qp_rings_wake_after(sampler->rings, POLL_NS);
}

static void drain(struct qp_source *source)
{
	struct sampler *sampler = (struct sampler *)source;
	qp_rings_drain(sampler->rings, handle, sampler);
	if (sampler->lost_mappings)
		qp_address_spaces_refresh(&sampler->spaces);
	sampler->lost_mappings = false;

	bool poll_is_due = qp_now_ns() >= sampler->next_poll_ns;
	if (poll_is_due)
		schedule_poll(sampler);
	if (!sampler->paused && (poll_is_due || sampler->sleepers_are_unseen))
		qp_samples_add_sleepers(&sampler->writer, &sampler->spaces,
					sampler->options.stack_bytes, sampler->poll_round++,
					sampler->sleepers_are_unseen ? SIZE_MAX
								     : THREADS_IN_A_POLL);
	sampler->sleepers_are_unseen = false;
	qp_code_files_emit_names(sampler->spaces.files, false);
	qp_batch_emit(&sampler->writer.batch);
}

static void set_paused(struct qp_source *source, bool paused)
{
	struct sampler *sampler = (struct sampler *)source;
	qp_rings_set_enabled(sampler->rings, TIMER_LANE, !paused);
	qp_rings_set_enabled(sampler->rings, SWITCH_LANE, !paused);
	if (paused) {
		drain(source);
		qp_batch_add(&sampler->writer.batch,
			     &(struct qp_entry){ QP_ENTRY_STOP, .time_ns = qp_now_ns() });
	}
	sampler->paused = paused;
	sampler->sleepers_are_unseen = !paused;
}

static int due_fd(struct qp_source *source)
{
	return qp_rings_fd(((struct sampler *)source)->rings);
}

static void repeat_definitions(struct qp_source *source)
{
	qp_code_files_emit_names(((struct sampler *)source)->spaces.files, true);
}

static void destroy(struct qp_source *source)
{
	struct sampler *sampler = (struct sampler *)source;
	qp_rings_destroy(sampler->rings);
	qp_stack_writer_deinit(&sampler->writer);
	qp_address_spaces_deinit(&sampler->spaces);
	g_free(sampler);
}

static void follow(struct qp_source *source, pid_t pid)
{
	struct sampler *sampler = (struct sampler *)source;
	qp_rings_follow(sampler->rings, pid);
	qp_address_spaces_get(&sampler->spaces, pid);
	sampler->sleepers_are_unseen = true;
}

static const struct qp_source_ops ops = { drain, destroy, due_fd, set_paused, repeat_definitions,
					  follow };

bool qp_sampler_check(const struct qp_source_target *target, GError **error)
{
	struct perf_event_attr event = { QP_SOFTWARE_EVENT(DUMMY), .exclude_kernel = true };
	pid_t tid = target->system_wide ? QP_EVERY_THREAD : qp_process_live_thread(target->pid);
	/* The thread may have ended just now, and left others behind. */
	return qp_perf_allows(event, tid) || errno == ESRCH ||
	       qp_perf_fail(error, errno, target->system_wide ? 0 : 2);
}

static void start_polling(struct sampler *sampler)
{
	schedule_poll(sampler);
	qp_inform("the stacks of waits are polled, so short waits may be misplaced; to take one at "
		  "each switch, run as root or `sudo sysctl kernel.perf_event_paranoid=1`");
}

static bool open_events(struct sampler *sampler, const struct qp_source_target *target,
			GError **error)
{
	/* A switch happens in the kernel, so it takes the right to sample there. */
	bool sees_kernel = qp_perf_allows((struct perf_event_attr){ QP_SOFTWARE_EVENT(DUMMY) }, 0);
	uint32_t stack_bytes = sampler->options.stack_bytes;
	const struct qp_ring_layout lanes[LANES] = {
		[MAPPING_LANE] = { .bytes = 1 << 20 },
		[TIMER_LANE] = { 8 << 20, false, QP_UNWIND_REGISTERS, stack_bytes },
		[SWITCH_LANE] = { 32 << 20, false, QP_UNWIND_REGISTERS, stack_bytes },
	};
	struct perf_event_attr timer = { QP_SOFTWARE_EVENT(CPU_CLOCK),
					 .exclude_kernel = !sees_kernel, .exclude_idle = true,
					 .sample_period = QP_SECOND / sampler->options.hz };
	struct perf_event_attr switches = { QP_SOFTWARE_EVENT(CONTEXT_SWITCHES),
					    .sample_period = 1 };
	pid_t pid = target->system_wide ? QP_EVERY_THREAD : target->pid;

	sampler->rings = qp_rings_create(lanes, sees_kernel ? LANES : SWITCH_LANE,
					 target->system_wide, error);
	if (!sampler->rings ||
	    !qp_rings_add(sampler->rings, MAPPING_LANE, QP_MAPPING_EVENT, pid, error) ||
	    !qp_rings_add(sampler->rings, TIMER_LANE, timer, pid, error))
		return false;
	if (!sees_kernel)
		start_polling(sampler);
	return !sees_kernel || qp_rings_add(sampler->rings, SWITCH_LANE, switches, pid, error);
}

struct qp_source *qp_sampler_create(const struct qp_sampler_options *options,
				    const struct qp_source_target *target, GError **error)
{
	struct sampler *sampler = g_new0(struct sampler, 1);
	sampler->source.ops = &ops;
	sampler->options = *options;
	sampler->own_pid = getpid();
	sampler->sleepers_are_unseen = !target->before_exec;
	sampler->next_poll_ns = QP_NEVER;
	qp_address_spaces_init(&sampler->spaces);
	qp_stack_writer_init(&sampler->writer, QP_BATCH_SAMPLES);
	if (!open_events(sampler, target, error)) {
		destroy(&sampler->source);
		return NULL;
	}
	qp_address_spaces_add_target(&sampler->spaces, target);
	return &sampler->source;
}
