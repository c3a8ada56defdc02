/* Moves what the hooks and the other sources have gathered into the trace. */
#include "common/containers.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/lttng/writer.h"
#include "runtime/recorder/recording/journal.h"
#include "runtime/recorder/recording/recording.h"

#define MAX_PAUSE_NS (40 * QP_MS)
/* The kernel and the hooks stamp a record a moment before they publish it. */
#define WATERMARK_MARGIN_NS QP_MS
#define MIN_DEFINITIONS_PERIOD_NS QP_SECOND
/* With many names, repeating them takes no more than one part in this many of the time. */
#define DEFINITIONS_COST_RATIO 500

void qp_recording_repeat_definitions(struct qp_recording *recording)
{
	uint64_t began_ns = qp_now_ns();
	qp_journal_describe(&recording->description);
	qp_collector_repeat_definitions(recording->collector);
	if (recording->program.pid && !recording->program.ended)
		qp_journal_threads(recording->program.pid, false);
	QP_FOR_EACH_VALUE(const struct qp_attached_process, process, recording->attached_processes)
		qp_journal_threads(process->pid, process->has_hooks);
	QP_FOR_EACH(struct qp_source, source, recording->sources)
		if (source->ops->repeat_definitions)
			source->ops->repeat_definitions(source);
	uint64_t cost_ns = qp_now_ns() - began_ns;
	recording->next_definitions_ns =
		began_ns + CLAMP(DEFINITIONS_COST_RATIO * cost_ns, MIN_DEFINITIONS_PERIOD_NS,
				 10 * MIN_DEFINITIONS_PERIOD_NS);
}

/* A live viewer, a snapshot or a rotated chunk may lack the start. */
static bool may_be_read_in_part(const struct qp_options *options)
{
	return options->url || options->session || options->flight_recorder;
}

uint64_t qp_recording_drain(struct qp_recording *recording)
{
	uint64_t began_ns = qp_now_ns();
	uint64_t pause_ns = qp_collector_drain(recording->collector);
	QP_FOR_EACH(struct qp_source, source, recording->sources)
		source->ops->drain(source);
	if (may_be_read_in_part(recording->options) && began_ns >= recording->next_definitions_ns)
		qp_recording_repeat_definitions(recording);
	qp_journal_watermark(recording->description.recorder, began_ns - WATERMARK_MARGIN_NS);

	if (qp_writer_was_stalled() && !recording->warned_of_stall) {
		recording->warned_of_stall = true;
		qp_recording_warn(
			recording,
			"LTTng could not write the trace fast enough, and events were lost. "
			"Record less (--exclude, --min-duration), or to a faster place.");
	}
	return MIN(pause_ns, MAX_PAUSE_NS);
}

void qp_recording_set_suspended(struct qp_recording *recording, bool suspended)
{
	recording->suspended = suspended;
	recording->was_suspended |= suspended;
	qp_collector_set_paused(recording->collector, suspended);
	QP_FOR_EACH(struct qp_source, source, recording->sources)
		if (source->ops->set_paused)
			source->ops->set_paused(source, suspended);
}
