/* What the user is told before and after a recording. */
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/recorder/methods.h"
#include "runtime/recorder/recording/recording.h"
#include "tracepoints/elf/binary.h"

#define ENTRY_HOOK "__cyg_profile_func_enter"

void qp_recording_greet(struct qp_recording *recording)
{
	const struct qp_options *options = recording->options;
	if (options->flight_recorder)
		qp_inform("the flight recorder writes nothing until a trigger fires. To save now: "
			  "kill -USR2 %d",
			  getpid());
	if (options->program)
		return;
	g_autofree char *subject = recording->attached
					   ? g_strdup_printf("process %d", recording->attached)
					   : g_strdup("the whole system");
	qp_inform("recording %s until Ctrl-C%s%s", subject,
		  options->duration_ns ? " or the end of --duration" : "",
		  recording->control->is_terminal ? "\nor type suspend, resume, include PATTERN, "
						    "exclude PATTERN, status or stop"
						  : "");
}

static const char *why_program_was_silent(const char *path)
{
	struct stat status;
	g_autoptr(qp_binary) binary = qp_binary_open(path, NULL);
	if (binary && qp_binary_is_static(binary))
		return "it is linked statically, so libqprof.so cannot be loaded into it. Link it "
		       "dynamically, with -finstrument-functions, or record it with --sample.";
	if (stat(path, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)))
		return "a set-user-ID or set-group-ID program ignores the profiler. Record a copy "
		       "without that bit.";
	if (binary && qp_binary_imports(binary, ENTRY_HOOK))
		return NULL;
	return "it has no instrumentation. Build it with -finstrument-functions, or record it "
	       "with --sample.";
}

static void explain_silence(const struct qp_recording *recording)
{
	const char *cause =
		recording->program.path ? why_program_was_silent(recording->program.path) : NULL;
	if (cause)
		qp_warn("'%s' recorded no function: %s", recording->program.arguments[0], cause);
	else
		qp_warn("no function was recorded: none ran, or the filters or a suspension left "
			"all out.");
}

static void tell_where(const struct qp_recording *recording)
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
	} else if (folder) {
		qp_trace_folder_tell_next_step(folder);
	}
}

void qp_recording_sum_up(struct qp_recording *recording)
{
	const struct qp_collector_totals *totals = &recording->final_totals;
	if (totals->bytes == 0 && !recording->options->system_wide && !qp_methods_are_wanted() &&
	    !recording->has_counts && !recording->failed)
		explain_silence(recording);
	if (totals->bytes)
		qp_recording_warn_of_unmatched(recording);
	if (totals->lost_events)
		qp_warn("%" G_GUINT64_FORMAT
			" events were lost; their time counts as unknown. Record less "
			"(--exclude, --min-duration)%s.",
			totals->lost_events,
			recording->options->collector.per_event ? ", or raise --buffer-size" : "");
	tell_where(recording);
	qp_steering_announce(recording->control, "finished",
			     json_pack("{s:I}", "lost_events", (json_int_t)totals->lost_events));
}
