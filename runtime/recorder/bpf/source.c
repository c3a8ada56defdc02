#include "runtime/recorder/bpf/source.h"

#include <unistd.h>

#include "runtime/recorder/bpf/state.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/cpus.h"
#include "runtime/recorder/sampling/method.h"
#include "runtime/recorder/sampling/samples.h"

static void emit_samples(struct qp_bpf_source *source)
{
	if (source->dropped_stacks)
		qp_batch_add(&source->samples.batch,
			     &(struct qp_entry){ QP_ENTRY_LOSS, .time_ns = qp_now_ns(),
						 .values = { 0, source->dropped_stacks } });
	source->dropped_stacks = 0;
	qp_batch_emit(&source->samples.batch);
}

static void drain(struct qp_source *base)
{
	struct qp_bpf_source *source = (struct qp_bpf_source *)base;
	qp_bpf_queue_drain(source->queue, qp_bpf_handle, source);
	if (source->takes_samples && source->sleepers_are_unseen && !source->paused)
		qp_samples_add_sleepers(&source->samples, &source->stacks.spaces,
					source->stack_bytes, 0, SIZE_MAX);
	source->sleepers_are_unseen = false;
	/* A CPU that goes or returns shows as a loss of mappings. */
	g_autoptr(GError) error = NULL;
	if (source->stacks.lost_mappings && !qp_bpf_programs_follow_cpus(source->programs, &error))
		qp_warn("a CPU that came online has no samples or page faults: %s", error->message);
	qp_bpf_stacks_end_drain(&source->stacks);
	qp_batch_emit(&source->writer.batch);
	emit_samples(source);
}

static void set_paused(struct qp_source *base, bool paused)
{
	struct qp_bpf_source *source = (struct qp_bpf_source *)base;
	source->programs->settings->stack_bytes = paused ? 0 : source->stack_bytes;
	drain(base);
	if (paused && source->takes_samples)
		qp_batch_add(&source->samples.batch,
			     &(struct qp_entry){ QP_ENTRY_STOP, .time_ns = qp_now_ns() });
	source->paused = paused;
	source->sleepers_are_unseen = !paused;
}

static int due_fd(struct qp_source *base)
{
	return qp_bpf_queue_fd(((struct qp_bpf_source *)base)->queue);
}

static void repeat_definitions(struct qp_source *base)
{
	qp_code_files_emit_names(((struct qp_bpf_source *)base)->stacks.spaces.files, true);
}

static void mark_followed(struct qp_bpf_source *source, pid_t pid)
{
	__atomic_fetch_or(&source->programs->settings->followed[pid / 64], UINT64_C(1) << pid % 64,
			  __ATOMIC_RELAXED);
}

static void follow(struct qp_source *base, pid_t pid)
{
	struct qp_bpf_source *source = (struct qp_bpf_source *)base;
	mark_followed(source, pid);
	qp_address_spaces_get(&source->stacks.spaces, pid);
	source->sleepers_are_unseen = true;
}

static void destroy(struct qp_source *base)
{
	struct qp_bpf_source *source = (struct qp_bpf_source *)base;
	if (source->programs->settings)
		source->programs->settings->is_on = false;
	qp_stack_writer_deinit(&source->samples);
	qp_stack_writer_deinit(&source->writer);
	qp_known_threads_deinit(&source->threads);
	qp_bpf_stacks_deinit(&source->stacks);
	qp_bpf_queue_destroy(source->queue);
	qp_bpf_programs_destroy(source->programs);
	g_free(source);
}

static const struct qp_source_ops ops = { drain, destroy, due_fd, set_paused, repeat_definitions,
					  follow };

bool qp_bpf_source_check(GError **error)
{
	return qp_bpf_programs_check(error);
}

bool qp_bpf_source_try(GError **error)
{
	struct qp_bpf_source *source = (struct qp_bpf_source *)qp_bpf_source_create(error);
	if (!source)
		return false;
	bool works = qp_bpf_programs_attach(source->programs, error) &&
		     qp_bpf_queue_start(source->queue, error);
	destroy(&source->source);
	return works;
}

struct qp_source *qp_bpf_source_create(GError **error)
{
	struct qp_bpf_programs *programs = qp_bpf_programs_create(error);
	struct qp_bpf_queue *queue = programs ? qp_bpf_queue_create(programs, error) : NULL;
	if (!queue) {
		qp_bpf_programs_destroy(programs);
		return NULL;
	}
	struct qp_bpf_source *source = g_new0(struct qp_bpf_source, 1);
	source->source.ops = &ops;
	source->programs = programs;
	source->queue = queue;
	qp_bpf_stacks_init(&source->stacks, programs);
	qp_stack_writer_init(&source->samples, QP_BATCH_SAMPLES);
	qp_stack_writer_init(&source->writer, QP_BATCH_BPF);
	source->writer.batch.pid_ns = QP_ROOT_PID_NS;
	qp_known_threads_init(&source->threads, false);
	return &source->source;
}

/*
 * A timer of each CPU costs a switch nothing, while a thread's own is stopped and started at each.
 * An isolated CPU has only the threads' own, so that other programs there are left in peace.
 */
static bool start_timers(struct qp_bpf_source *source, const struct qp_source_target *target,
			 uint32_t hz, GError **error)
{
	struct perf_event_attr timer = { QP_SOFTWARE_EVENT(CPU_CLOCK), .exclude_idle = true,
					 .sample_period = QP_SECOND / hz };
	const pid_t every_thread = QP_EVERY_THREAD;
	g_autoptr(GArray) threads = target->system_wide ? NULL : qp_proc_threads(target->pid);
	for (int cpu = 0; cpu < source->programs->cpu_count; cpu++) {
		timer.inherit = threads && qp_cpu_is_isolated(cpu);
		const pid_t *tids = timer.inherit ? (const void *)threads->data : &every_thread;
		for (guint i = 0; i < (timer.inherit ? threads->len : 1); i++)
			if (!qp_bpf_programs_attach_event(source->programs, QP_BPF_SAMPLE_TIMER,
							  timer, tids[i], cpu, error))
				return false;
	}
	return true;
}

bool qp_bpf_source_start(struct qp_source *base, const struct qp_source_target *target,
			 GError **error)
{
	struct qp_bpf_source *source = (struct qp_bpf_source *)base;
	if (!qp_bpf_programs_attach(source->programs, error))
		return false;
	struct qp_bpf_settings *settings = source->programs->settings;
	uint64_t own_ns = source->samples.batch.pid_ns;
	settings->own_pid_ns = own_ns == QP_ROOT_PID_NS ? 0 : own_ns;
	settings->own_pid = getpid();
	struct qp_sampler_options sampling = qp_sampling_options();
	settings->takes_samples = source->takes_samples = sampling.hz != 0;
	source->sleepers_are_unseen = !target->before_exec;
	settings->stack_bytes = source->stack_bytes = sampling.stack_bytes;
	settings->follows_all = source->takes_samples && target->system_wide;
	if (!qp_bpf_queue_start(source->queue, error) ||
	    (source->takes_samples && !start_timers(source, target, sampling.hz, error)))
		return false;
	if (target->pid)
		mark_followed(source, target->pid);
	qp_address_spaces_add_target(&source->stacks.spaces, target);
	settings->is_on = true;
	if (target->system_wide || !target->before_exec)
		qp_cpus_reveal_running_threads();
	return true;
}
