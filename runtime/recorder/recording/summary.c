/* What the user is told before and after a recording. */
#include <unistd.h>

#include "runtime/recorder/recording/recording.h"

void qp_recording_print_start(struct qp_recording *recording)
{
	const struct qp_options *options = recording->options;
	if (options->flight_recorder)
		qp_inform("the flight recorder writes nothing until a trigger fires. To save now: "
			  "kill -USR2 %d",
			  getpid());
	if (options->program)
		return;
	guint count = recording->attached_processes->len;
	g_autofree char *what = count > 1 ? g_strdup_printf("%u processes", count)
				: recording->attached
					? g_strdup_printf("process %d", recording->attached)
					: g_strdup("the whole system");
	qp_inform("recording %s until Ctrl-C%s%s", what,
		  options->duration_ns ? " or the end of --duration" : "",
		  recording->control->is_terminal ? "\nor type suspend, resume, include PATTERN, "
						    "exclude PATTERN, status or stop"
						  : "");
}

static void report_where(const struct qp_recording *recording, const GError *not_kept)
{
	const struct qp_options *options = recording->options;
	const char *folder = qp_options_folder(options);
	if (options->flight_recorder && recording->snapshots.saved == 0) {
		qp_inform("no trigger fired, so no snapshot was saved");
	} else if (options->session) {
		qp_inform("the events are in the LTTng session '%s', which is still running",
			  options->session);
	} else if (options->url && !options->on_target) {
		qp_inform("the trace is with the relay daemon, in %s/%s-*", g_get_host_name(),
			  recording->session);
	} else if (folder && !not_kept) {
		qp_trace_folder_print_next_step(folder);
	}
	if (not_kept)
		qp_inform("%s", not_kept->message);
}

void qp_recording_conclude(struct qp_recording *recording)
{
	const struct qp_collector_totals *totals = &recording->final_totals;
	enum qp_trace_content content = qp_recording_content(recording);
	g_autoptr(GError) not_kept = NULL;
	if (content != QP_HOLDS_NOTHING)
		qp_recording_warn_of_missing_events(recording);
	if (recording->output)
		qp_trace_folder_finish(recording->output, content, &not_kept);
	g_clear_pointer(&recording->output, qp_trace_folder_destroy);
	if (totals->bytes || totals->method_bytes)
		qp_recording_warn_of_unmatched(recording);
	if (totals->lost_events)
		qp_warn("%" G_GUINT64_FORMAT
			" events were lost; their time counts as unknown. Record less "
			"(--exclude, --min-duration)%s.",
			totals->lost_events,
			recording->options->collector.per_event || recording->options->events
				? ", or raise --buffer-size"
				: "");
	report_where(recording, not_kept);
	qp_control_channel_announce(recording->control, "finished",
				    json_pack("{s:I, s:s}", "lost_events",
					      (json_int_t)totals->lost_events, "holds",
					      qp_trace_content_name(content)));
}
