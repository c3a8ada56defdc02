/* Sets a recording up, cheapest checks first, and takes it down. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/files.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/cpu_limits.h"
#include "runtime/recorder/cpus.h"
#include "runtime/recorder/lttng/channel_config.h"
#include "runtime/recorder/lttng/relay.h"
#include "runtime/recorder/lttng/writer.h"
#include "runtime/recorder/methods.h"
#include "runtime/recorder/perf/faults.h"
#include "runtime/recorder/perf/ring_budget.h"
#include "runtime/recorder/process_set.h"
#include "runtime/recorder/processes.h"
#include "runtime/recorder/recording/journal.h"
#include "runtime/recorder/recording/recording.h"
#include "runtime/recorder/signals.h"

#define MAX_COMMAND_LENGTH 1000
#define USUAL_DESCRIPTOR_LIMIT 1024
/* Room for what the rings and LTTng's buffers still hold when a recording is stopped. */
#define DISK_RESERVE (64 * QP_MIB)

/* What the steps of a start hand to each other. */
struct start {
	char **as_given, **environment; /* of the program, without and with what we add */
	char *attached_file;
	GArray *pids; /* of an attach */
	struct qp_source_target target;
	enum qp_scheduler_source scheduler;
	struct qp_source *scheduler_source; /* one of the recording's sources, or NULL */
	GString *passed_over;               /* why `auto` took no better source */
	struct qp_owner_message ready;
};

static char **program_environment(const struct qp_options *options)
{
	char **environment = g_get_environ();
	for (char **pair = options->environment; pair && *pair; pair++) {
		g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
		environment = g_environ_setenv(environment, parts[0], parts[1], true);
	}
	return environment;
}

static void list_attached(const struct qp_recording *recording, struct start *start)
{
	g_clear_pointer(&start->pids, g_array_unref);
	start->target.pids = start->pids =
		qp_process_set_list(recording->options, recording->named);
}

static bool find_target(struct qp_recording *recording, struct start *start, GError **error)
{
	const struct qp_options *options = recording->options;
	start->target.options = options;
	start->target.system_wide = options->system_wide;
	if (recording->attached) {
		start->attached_file = qp_process_path(recording->attached, "exe");
		start->target.pid = recording->attached;
		start->target.program = start->attached_file;
		list_attached(recording, start);
	} else if (options->program) {
		recording->program = (struct qp_program){
			.path = qp_program_find(options->program[0], start->as_given, options->cwd,
						error),
			.arguments = options->program,
			.cwd = options->cwd,
			.without_input = recording->control->commands.fd == STDIN_FILENO,
			.output_to_errors = recording->control->answers == STDOUT_FILENO,
		};
		start->target.program = recording->program.path;
		start->target.before_exec = true;
		start->target.environment = start->as_given;
		start->target.folder = options->cwd;
		return recording->program.path != NULL;
	}
	return true;
}

/* For `auto`, goes on to the next source. */
static bool pass_over_scheduler(struct start *start, const char *reason, GError **error)
{
	const char *name = qp_scheduler_source_name(start->scheduler);
	if (start->target.options->scheduler != QP_SOURCE_AUTO)
		return qp_fail(error,
			       "the scheduler source '%s' does not work here: %s\nOr use "
			       "--scheduler auto.",
			       name, reason);
	g_string_append_printf(start->passed_over, "\nnot %s: %s", name, reason);
	start->scheduler = qp_scheduler_next(start->scheduler, start->target.system_wide);
	return true;
}

/* Quick. Only the daemon can confirm `lttng`. */
static bool check_scheduler(struct start *start, GError **error)
{
	for (;;) {
		g_autoptr(GError) reason = NULL;
		if (qp_scheduler_check(start->scheduler, &reason))
			return true;
		if (!pass_over_scheduler(start, reason->message, error))
			return false;
	}
}

static bool open_destination(struct qp_recording *recording, GError **error)
{
	const struct qp_options *options = recording->options;
	if (options->url)
		return (recording->relay = qp_relay_watch(options->url, error)) >= 0;
	if (options->session)
		return true;
	recording->output = qp_trace_folder_create(qp_options_folder(options), error);
	if (!recording->output)
		return false;
	uint64_t room = qp_free_bytes(qp_trace_folder_path(recording->output));
	recording->disk_reserve = MIN(DISK_RESERVE, room / 2);
	return room >= 128 * QP_KIB || qp_fail(error,
					       "the disk that holds '%s' is full. Make room, or "
					       "choose another folder with -o.",
					       qp_options_folder(options));
}

static bool start_session_owner(struct qp_recording *recording, const struct start *start,
				GError **error)
{
	const struct qp_options *options = recording->options;
	recording->session = options->session
				     ? g_strdup(options->session)
				     : g_strdup_printf("qprof-%d-%08x", getpid(), g_random_int());
	const struct qp_lttng_plan plan = {
		.session = recording->session,
		.borrowed = options->session != NULL,
		.folder = recording->output ? qp_trace_folder_path(recording->output) : NULL,
		.url = options->url,
		.recorder = getpid(),
		.buffer_size = options->buffer_size,
		.keep_last = options->keep_last,
		.events = options->events,
		.attached = recording->attached ? start->pids : NULL,
		.kernel = start->scheduler == QP_SOURCE_LTTNG,
		.per_event = options->collector.per_event,
		.system_wide = options->system_wide,
		.flight_recorder = options->flight_recorder,
	};
	return qp_session_owner_start(&recording->owner, &plan, error);
}

static bool create_scheduler(struct qp_recording *recording, struct start *start, GError **error)
{
	for (;;) {
		g_autoptr(GError) reason = NULL;
		qp_ring_budget_expect(1 + qp_methods_wanted_count());
		if (qp_scheduler_create(start->scheduler, start->target.system_wide,
					&start->scheduler_source, &reason))
			break;
		if (!pass_over_scheduler(start, reason->message, error) ||
		    !check_scheduler(start, error))
			return false;
	}
	if (start->scheduler_source)
		g_ptr_array_add(recording->sources, start->scheduler_source);
	return true;
}

static bool replace_scheduler(struct qp_recording *recording, struct start *start,
			      const char *reason, GError **error)
{
	g_ptr_array_remove(recording->sources, g_steal_pointer(&start->scheduler_source));
	return pass_over_scheduler(start, reason, error) && check_scheduler(start, error) &&
	       create_scheduler(recording, start, error);
}

static bool await_session(struct qp_recording *recording, struct start *start, GError **error)
{
	/* While the daemon starts. */
	if (!create_scheduler(recording, start, error))
		return false;

	start->ready = qp_session_owner_read(&recording->owner);
	if (start->ready.kind != QP_OWNER_READY)
		return qp_fail(error, "%s", start->ready.text);
	return start->scheduler != QP_SOURCE_LTTNG || start->ready.has_kernel ||
	       replace_scheduler(recording, start, start->ready.text, error);
}

static bool create_collector(struct qp_recording *recording, const struct start *start,
			     GError **error)
{
	struct qp_collector_options options = recording->options->collector;
	options.self_source = start->scheduler == QP_SOURCE_SELF;
	if (recording->options->flight_recorder && !options.overhead && !g_getenv("QPROF_OVERHEAD"))
		options.max_call_rate = qp_call_rate_for_history(recording->options->buffer_size);
	recording->collector = qp_collector_create(&options, error);
	return recording->collector != NULL;
}

static bool fork_program(struct qp_recording *recording, struct start *start, GError **error)
{
	if (!recording->program.path)
		return true;
	char **environment =
		qp_collector_prepare_environment(recording->collector, g_strdupv(start->as_given));
	if (recording->options->collector.per_event || recording->options->events) {
		environment =
			g_environ_setenv(environment, "LTTNG_HOME", start->ready.lttng_home, true);
		environment =
			g_environ_setenv(environment, "LTTNG_UST_REGISTER_TIMEOUT", "60000", false);
	}
	start->environment = qp_methods_prepare_environment(environment);
	/* So that the children of a program that has exited are still seen, as after daemon(). */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	bool forked = qp_program_fork(&recording->program, start->environment, error);
	start->target.pid = recording->program.pid;
	return forked;
}

static char *describe_command(const struct qp_recording *recording)
{
	g_auto(GStrv) running =
		recording->attached ? qp_process_arguments(recording->attached) : NULL;
	char **words = running ? running : recording->options->program;
	g_autofree char *whole = words ? g_strjoinv(" ", words) : NULL;
	return g_strndup(whole ? whole : "", MAX_COMMAND_LENGTH);
}

static bool fail_to_be_heard(GError **error)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
		return qp_fail(error,
			       "LTTng has no buffers for qprof's events. They are files, and may "
			       "be larger than `ulimit -f` allows: lift that limit.");
	return qp_fail(
		error,
		"the LTTng session does not take qprof's events. See whether it tracks only "
		"certain processes, and whether lttng-tools and liblttng-ust are of one version.");
}

/* Each process and perf event takes a descriptor. Late, so that the program keeps its limit. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static bool start_scheduler(struct qp_recording *recording, struct start *start, GError **error)
{
	raise_descriptor_limit();
	for (;;) {
		g_autoptr(GError) reason = NULL;
		if (qp_scheduler_start(start->scheduler, start->scheduler_source, &start->target,
				       &reason))
			break;
		if (!replace_scheduler(recording, start, reason->message, error))
			return false;
		if (start->scheduler != QP_SOURCE_SELF)
			continue;
		/* A program that is forked has already been told how to record. */
		if (recording->program.pid)
			return qp_fail(error, "%s\nOr use --scheduler self.", reason->message);
		g_clear_pointer(&recording->collector, qp_collector_destroy);
		return create_collector(recording, start, error);
	}
	start->target.scheduler_takes_samples = start->scheduler == QP_SOURCE_BPF;
	return true;
}

static bool open_trace(struct qp_recording *recording, struct start *start, GError **error)
{
	if (!qp_writer_load(start->ready.lttng_home, start->ready.has_one_buffer, error) ||
	    !qp_session_owner_begin(&recording->owner, &start->ready, error))
		return false;
	if (!qp_journal_is_enabled())
		return fail_to_be_heard(error);
	/* Again: what is forked from here on inherits the sources' events. */
	if (recording->attached)
		list_attached(recording, start);
	if (!start_scheduler(recording, start, error))
		return false;
	recording->command = describe_command(recording);
	recording->description = (struct qp_recording_description){
		.recorder = (uint64_t)g_random_int() << 32 | (uint32_t)getpid(),
		.scheduler = qp_scheduler_source_name(start->scheduler),
		.command = recording->command,
		.flight_recorder = recording->options->flight_recorder,
	};
	qp_journal_describe(&recording->description);
	qp_journal_watermark(recording->description.recorder, qp_now_ns());
	/* On a small disk the metadata must be written before the events fill it. */
	if (recording->output && recording->disk_reserve < DISK_RESERVE)
		qp_sleep_ns(8 * QP_METADATA_PERIOD_NS);
	return true;
}

/* Last, so that they take no descriptors or locked memory from what was asked for. */
static void open_details(struct qp_recording *recording, const struct start *start)
{
	if (start->scheduler >= QP_SOURCE_SELF)
		return;
	g_ptr_array_add(recording->sources, qp_limits_source_create(&start->target));
	if (start->scheduler != QP_SOURCE_LTTNG && start->scheduler != QP_SOURCE_PERF)
		return;
	g_autoptr(GError) error = NULL;
	struct qp_source *faults = qp_fault_source_create(&start->target, &error);
	if (faults) {
		g_ptr_array_add(recording->sources, faults);
		return;
	}
	qp_inform("page faults are not recorded: %s", error->message);
	qp_journal_note("Page faults were not recorded, so their time is shown as the code's own.");
}

static bool open_sources(struct qp_recording *recording, const struct start *start, GError **error)
{
	qp_ring_budget_expect(qp_methods_wanted_count());
	if (!qp_methods_create(&start->target, recording->sources, error))
		return false;
	open_details(recording, start);
	if (recording->options->collector.start_paused)
		qp_recording_set_suspended(recording, true);
	recording->helpers = qp_list_own_children();
	return true;
}

/* They are the program's alone: when it closes one, the other end must notice. */
static void let_go_of_streams(const struct qp_control_channel *control)
{
	if (control->commands.fd != STDIN_FILENO)
		qp_silence(STDIN_FILENO);
	if (control->answers != STDOUT_FILENO)
		qp_silence(STDOUT_FILENO);
}

static bool begin(struct qp_recording *recording, const struct start *start, GError **error)
{
	const struct qp_options *options = recording->options;
	/* With `bpf` nothing is missing, so there is nothing to advise. */
	if (options->scheduler == QP_SOURCE_AUTO)
		qp_inform("scheduler source: %s%s", recording->description.scheduler,
			  start->scheduler == QP_SOURCE_BPF ? "" : start->passed_over->str);
	if (options->events && options->program && !options->system_wide &&
	    !start->ready.has_private_daemon)
		qp_inform(
			"the LTTng daemon is not qprof's own, so --event also takes the events of "
			"the other processes that it serves");
	if (options->system_wide)
		qp_recording_adopt_processes(recording);
	qp_recording_print_start(recording);
	qp_recording_take_signals(recording);
	if (recording->program.pid && !qp_program_release(&recording->program, error))
		return false;
	let_go_of_streams(recording->control);
	recording->began_ns = qp_now_ns();
	if (options->duration_ns)
		recording->ends_ns = recording->began_ns + MIN(options->duration_ns, QP_NEVER / 2);
	return true;
}

/* Once there are threads, each growth of the table waits for an RCU grace period. */
static void grow_descriptor_table(int any_fd)
{
	int high = fcntl(any_fd, F_DUPFD_CLOEXEC, USUAL_DESCRIPTOR_LIMIT - 1);
	qp_close(&high);
}

static void destroy_source(void *data)
{
	struct qp_source *source = data;
	source->ops->destroy(source);
}

bool qp_recording_start(struct qp_recording *recording, GError **error)
{
	if (!recording->options->program)
		qp_cpus_avoid_isolated();
	recording->attached_processes =
		g_array_new(false, false, sizeof(struct qp_attached_process));
	recording->relay = -1;
	recording->ends_ns = QP_NEVER;
	recording->sources = g_ptr_array_new_with_free_func(destroy_source);
	recording->signals = qp_signals_open();
	grow_descriptor_table(recording->signals);
	recording->include = g_strdupv(recording->options->collector.include);
	recording->exclude = g_strdupv(recording->options->collector.exclude);
	struct start start = { .as_given = program_environment(recording->options),
			       .scheduler = MAX(recording->options->scheduler, QP_SOURCE_LTTNG),
			       .passed_over = g_string_new(NULL) };
	bool started =
		find_target(recording, &start, error) && check_scheduler(&start, error) &&
		qp_methods_check(&start.target, error) && open_destination(recording, error) &&
		start_session_owner(recording, &start, error) &&
		await_session(recording, &start, error) &&
		create_collector(recording, &start, error) &&
		fork_program(recording, &start, error) && open_trace(recording, &start, error) &&
		open_sources(recording, &start, error) &&
		(!recording->attached || qp_recording_attach(recording, start.pids, error)) &&
		begin(recording, &start, error);
	if (!started && recording->attached && !qp_process_is_alive(recording->attached)) {
		g_clear_error(error);
		qp_fail(error,
			"process %d ended before the recording began. Start a program that is so "
			"brief with 'qprof record'.",
			recording->attached);
	}
	g_strfreev(start.as_given);
	g_strfreev(start.environment);
	g_free(start.attached_file);
	g_clear_pointer(&start.pids, g_array_unref);
	g_string_free(start.passed_over, true);
	return started;
}

void qp_recording_clear(struct qp_recording *recording)
{
	qp_program_clear(&recording->program);
	g_clear_pointer(&recording->sources, g_ptr_array_unref);
	qp_collector_destroy(recording->collector);
	qp_session_owner_join(&recording->owner);
	qp_trace_folder_destroy(recording->output);
	g_clear_pointer(&recording->adopted, g_hash_table_unref);
	g_clear_pointer(&recording->helpers, g_array_unref);
	g_array_unref(recording->attached_processes);
	g_queue_clear(&recording->snapshots.reasons);
	qp_close(&recording->signals);
	qp_close(&recording->relay);
	g_free(recording->session);
	g_free(recording->command);
	g_strfreev(recording->include);
	g_strfreev(recording->exclude);
}
