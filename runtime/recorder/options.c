#include "runtime/recorder/options.h"

#include "common/duration.h"
#include "common/files.h"
#include "common/help.h"
#include "common/paths.h"
#include "common/recording_options.h"
#include "runtime/hooks/budget_text.h"
#include "runtime/recorder/lttng/relay.h"
#include "runtime/recorder/methods.h"

#define MIN_SIZE (2 * QP_MIB)
#define MAX_SIZE (4096 * QP_MIB)

/* What needs converting after GOption has read it. */
struct raw {
	struct qp_recording_options shared;
	char *duration, *tunnel;
	gboolean per_event;
};

static void clear_raw(struct raw *raw)
{
	char *texts[] = { raw->duration, raw->tunnel };
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(texts[i]);
	qp_recording_options_clear(&raw->shared);
}

/* As file names, values stay the bytes that they are in any locale. */
#define TEXT G_OPTION_ARG_FILENAME
#define LIST G_OPTION_ARG_FILENAME_ARRAY
#define FLAG G_OPTION_ARG_NONE

static void add_destination_entries(GOptionContext *context, struct qp_options *o, struct raw *raw)
{
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, TEXT, &o->output, "Write the trace here (" QP_DEFAULT_TRACE ")",
		  "DIR" },
		{ "url", 0, 0, TEXT, &o->url, "Stream it to an lttng-relayd", "net://HOST" },
		{ "session", 0, 0, TEXT, &o->session, "Write it into your LTTng session", "NAME" },
		{ "control", 0, 0, TEXT, &o->control,
		  "Take commands from a FIFO; - is standard input", "FIFO" },
		{ "control-fd", 0, 0, G_OPTION_ARG_INT, &o->control_fd,
		  "Take commands from a socket, and answer in JSON", "N" },
		{ "on-target", 0, G_OPTION_FLAG_HIDDEN, TEXT, &o->on_target, NULL, NULL },
		{ "on-target-url", 0, G_OPTION_FLAG_HIDDEN, TEXT, &raw->tunnel, NULL, NULL },
		G_OPTION_ENTRY_NULL,
	};
	g_option_context_add_main_entries(context, entries, NULL);
}

static void add_content_entries(GOptionContext *context, struct raw *raw)
{
	const GOptionEntry entries[] = {
		{ "duration", 0, 0, TEXT, &raw->duration, "End the recording after this time",
		  "DURATION" },
		G_OPTION_ENTRY_NULL,
	};
	g_option_context_add_main_entries(context, entries, NULL);
}

static void add_launch_entries(GOptionContext *context, struct raw *raw)
{
	const GOptionEntry entries[] = {
		{ "per-event", 0, 0, FLAG, &raw->per_event,
		  "One tracepoint for each entry and exit", NULL },
		G_OPTION_ENTRY_NULL,
	};
	g_option_context_add_main_entries(context, entries, NULL);
}

static void add_attach_entries(GOptionContext *context, struct qp_options *o)
{
	const GOptionEntry entries[] = {
		{ "children", 0, 0, FLAG, &o->children,
		  "Also the descendants that were forked before the attach", NULL },
		{ "cgroup", 0, 0, TEXT, &o->cgroup, "Every process of a service or a container",
		  "PATH" },
		G_OPTION_ENTRY_NULL,
	};
	g_option_context_add_main_entries(context, entries, NULL);
}

static GOptionContext *create_context(struct qp_options *options, struct raw *raw)
{
	bool launches = options->verb == QP_VERB_RECORD;
	GOptionContext *context =
		g_option_context_new(launches ? "-- PROGRAM [ARG...]" : "PID|NAME...");
	g_option_context_set_summary(
		context,
		launches ? "Run a program, and record its calls with the scheduler's events."
			 : "Record running processes until Ctrl-C, --duration or their exit.");
	g_option_context_set_strict_posix(context, launches);
	add_destination_entries(context, options, raw);
	qp_recording_options_declare(&raw->shared,
				     QP_OPTIONS_COMMON | QP_OPTIONS_BUFFERS |
					     (launches ? QP_OPTIONS_LAUNCH : 0),
				     context);
	add_content_entries(context, raw);
	if (launches)
		add_launch_entries(context, raw);
	else
		add_attach_entries(context, options);
	qp_methods_add_options(context);
	return context;
}

static bool parse_count(const char *name, const char *text, uint32_t *count, GError **error)
{
	guint64 number = *count;
	if (text && !g_ascii_string_to_unsigned(text, 10, 1, INT32_MAX, &number, NULL))
		return qp_fail_usage(error, "%s takes a whole number from 1 to %d, not '%s'.", name,
				     INT32_MAX, text);
	*count = (uint32_t)number;
	return true;
}

static bool parse_size(const char *name, const char *text, uint64_t *size, GError **error)
{
	static const char units[] = "KMG";
	if (!text)
		return true;
	char *end = NULL;
	double bytes = g_ascii_strtod(text, &end);
	const char *unit = *end ? strchr(units, g_ascii_toupper(*end)) : NULL;
	if (unit)
		bytes *= (double)(QP_KIB << (10 * (unit - units)));
	const char *rest = end + (unit != NULL);
	bool well_formed = !*rest || g_str_equal(rest, "B") || g_str_equal(rest, "iB");
	if (!well_formed || !(bytes >= MIN_SIZE && bytes <= MAX_SIZE))
		return qp_fail_usage(error, "%s takes a size from 2M to 4G, not '%s'.", name, text);
	*size = (uint64_t)bytes;
	return true;
}

static bool convert(struct qp_options *o, struct raw *raw, GError **error)
{
	o->target = g_steal_pointer(&raw->shared.target);
	o->cwd = g_steal_pointer(&raw->shared.cwd);
	o->environment = g_steal_pointer(&raw->shared.environment);
	o->events = g_steal_pointer(&raw->shared.events);
	o->collector.include = g_steal_pointer(&raw->shared.include);
	o->collector.exclude = g_steal_pointer(&raw->shared.exclude);
	o->collector.keep = g_steal_pointer(&raw->shared.keep);
	o->collector.slower_than = g_steal_pointer(&raw->shared.slower_than);
	o->collector.late = g_steal_pointer(&raw->shared.late);
	o->collector.overhead = g_steal_pointer(&raw->shared.overhead);
	o->system_wide = raw->shared.system_wide;
	o->flight_recorder = raw->shared.flight_recorder;
	o->collector.per_event = raw->per_event;
	o->collector.start_paused = raw->shared.suspended;
	if (!o->flight_recorder &&
	    (raw->shared.max_snapshots || o->collector.slower_than || o->collector.late))
		return qp_fail_usage(
			error, "--late, --slower-than and --max-snapshots need --flight-recorder.");
	if (raw->duration && !qp_duration_parse(raw->duration, &o->duration_ns, error))
		return false;
	if (raw->duration && o->duration_ns == 0)
		return qp_fail_usage(error,
				     "--duration must be more than 0. Leave it out for no limit.");
	uint32_t budget;
	if (o->collector.overhead && !qp_budget_parse(o->collector.overhead, &budget))
		return qp_fail_usage(error, "--overhead takes " QP_BUDGET_FORM ", not '%s'.",
				     o->collector.overhead);
	return (!raw->shared.scheduler ||
		qp_scheduler_parse(raw->shared.scheduler, &o->scheduler, error)) &&
	       (!raw->shared.min_duration ||
		qp_duration_parse(raw->shared.min_duration, &o->collector.min_duration_ns,
				  error)) &&
	       parse_size("--buffer-size", raw->shared.buffer_size, &o->buffer_size, error) &&
	       parse_size("--keep-last", raw->shared.keep_last, &o->keep_last, error) &&
	       parse_count("--max-depth", raw->shared.max_depth, &o->collector.max_depth, error) &&
	       parse_count("--max-snapshots", raw->shared.max_snapshots, &o->max_snapshots, error);
}

static bool check_environment(const struct qp_options *options, GError **error)
{
	for (char **pair = options->environment; pair && *pair; pair++)
		if (!strchr(*pair, '=') || **pair == '=')
			return qp_fail_usage(error, "--env takes NAME=VALUE, not '%s'.", *pair);
	return true;
}

bool qp_options_check_events(char **patterns, GError **error)
{
	for (; patterns && *patterns; patterns++)
		if (!g_regex_match_simple("^[\\w:*]{1,255}\\z", *patterns, G_REGEX_RAW, 0) ||
		    !strpbrk(*patterns, ":*"))
			return qp_fail_usage(
				error,
				"--event takes PROVIDER:NAME, with * for any text, as in "
				"'ros2:*'; not '%s'. Repeat the option for more.",
				*patterns);
	return true;
}

static bool check_destination(const struct qp_options *o, GError **error)
{
	struct qp_relay_address relay;
	if (!!o->output + !!o->url + !!o->session > 1)
		return qp_fail_usage(error,
				     "-o, --url and --session each say where the trace goes. "
				     "Give only one.");
	if ((o->output && !*o->output) || (o->session && !*o->session))
		return qp_fail_usage(error, "-o and --session need a name that is not empty.");
	if (o->session && o->flight_recorder)
		return qp_fail_usage(error,
				     "--flight-recorder makes its own LTTng session. Leave out "
				     "--session, or take your session's snapshots with `lttng`.");
	if (o->keep_last && (!o->url || o->flight_recorder))
		return qp_fail_usage(
			error,
			"--keep-last is for streaming: it needs --url, and no --flight-recorder.");
	if (o->control && o->control_fd != -1)
		return qp_fail_usage(error, "give only one of --control and --control-fd.");
	return !o->url || qp_relay_parse(o->url, &relay, error);
}

/* `left` is what GOption did not take, of which `record` leaves the end untouched. */
static bool take_operands(struct qp_options *options, char **left, GError **error)
{
	left += *left && g_str_equal(*left, "--");
	unsigned count = g_strv_length(left);
	if (options->verb == QP_VERB_ATTACH) {
		options->processes = g_strdupv(left);
		if (options->cgroup)
			return (!count && *options->cgroup) ||
			       qp_fail_usage(
				       error,
				       "--cgroup takes a path, and no PID or NAME beside it.");
		return (count && !g_strv_contains((const char *const *)left, "")) ||
		       qp_fail_usage(
			       error,
			       "name a process: qprof attach PID|NAME. `qprof ps` lists them.");
	}
	if (count > 0)
		options->program = options->arguments + g_strv_length(options->arguments) - count;
	return count > 0 || options->system_wide ||
	       qp_fail_usage(error, "name a program to record: qprof record -- PROGRAM [ARG...]");
}

/* The host passes its whole command line on, and has dealt with these itself. */
static void forget_host_options(struct qp_options *options, struct raw *raw)
{
	g_clear_pointer(&options->target, g_free);
	g_clear_pointer(&options->output, g_free);
	g_clear_pointer(&options->control, g_free);
	options->control_fd = -1;
	if (raw->tunnel) {
		g_free(options->url);
		options->url = g_steal_pointer(&raw->tunnel);
	}
}

bool qp_options_parse(struct qp_options *options, enum qp_verb verb, char **argv, GError **error)
{
	*options = (struct qp_options){ .verb = verb,
					.arguments = argv + 1,
					.control_fd = -1,
					.max_snapshots = QP_DEFAULT_MAX_SNAPSHOTS };
	struct raw raw = { 0 };
	g_autoptr(GOptionContext) context = create_context(options, &raw);
	g_auto(GStrv) left = qp_methods_close_optional_values(argv);
	bool parsed = qp_parse_options(context, &left, error) && convert(options, &raw, error);
	if (options->on_target)
		forget_host_options(options, &raw);
	clear_raw(&raw);
	return parsed && take_operands(options, left + 1, error) &&
	       check_environment(options, error) &&
	       qp_options_check_events(options->events, error) && check_destination(options, error);
}

void qp_options_clear(struct qp_options *o)
{
	char *texts[] = { o->cgroup, o->output,  o->url,       o->session,
			  o->target, o->control, o->on_target, o->cwd };
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(texts[i]);
	g_strfreev(o->processes);
	g_strfreev(o->events);
	g_strfreev(o->environment);
	g_strfreev(o->collector.include);
	g_strfreev(o->collector.exclude);
	g_strfreev(o->collector.keep);
	g_free(o->collector.overhead);
	g_strfreev(o->collector.slower_than);
	g_strfreev(o->collector.late);
}

const char *qp_options_folder(const struct qp_options *options)
{
	if (options->url || options->session)
		return NULL;
	return options->output ? options->output : QP_DEFAULT_TRACE;
}

bool qp_options_parse_only(char **argv, const char *summary, const GOptionEntry *entries,
			   GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_option_context_set_summary(context, summary);
	g_option_context_add_main_entries(context, entries, NULL);
	g_auto(GStrv) left = g_strdupv(argv);
	return qp_parse_options(context, &left, error) &&
	       (!left[1] || qp_fail_usage(error, "`%s` takes only options, not '%s'.",
					  g_get_prgname(), left[1]));
}
