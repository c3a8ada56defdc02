#include "runtime/hooks/process/environment.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/hooks/budget_text.h"

static const char help[] =
	"This program has qprof's profiling library, version " QPROF_VERSION ". It reads:\n"
	"\n"
	"  QPROF_FILE=PATH             record to this file; read it with `qprof report PATH`\n"
	"  QPROF_KERNEL_TRACE=1        emit qprof:* events into LTTng sessions instead\n"
	"  QPROF_START=0|1             whether recording starts with the program (1)\n"
	"  QPROF_METHOD=0|1|2|3        0: the cycle counter where it is safe, else the clock (0)\n"
	"                              1: the cycle counter   2: elapsed time   3: process CPU "
	"time\n"
	"  QPROF_SIG_STOP_PROFILING=N  signal N pauses the recording\n"
	"  QPROF_SIG_CONT_PROFILING=N  signal N resumes it\n"
	"  QPROF_INCLUDE=PATTERN,...   record only these: NAME, block:NAME or module:NAME\n"
	"  QPROF_EXCLUDE=PATTERN,...   never record these\n"
	"  QPROF_MAX_DEPTH=N           record calls down to this depth\n"
	"  QPROF_MIN_DURATION=DURATION count shorter calls together, as in 10us\n"
	"  QPROF_OVERHEAD=PERCENT|off  what a `qprof cc` build may spend on recording (3)\n"
	"  QPROF_KEEP=PATTERN,...      never drop these to stay within that\n"
	"  PROFDIR=FOLDER              count calls, sample CPU time, and write a file for gprof\n"
	"  QCONN_PROFILER=/dev/profiler  keep the same ready for `qprof attach` and `qprof top`\n"
	"  QPROF_HELP=1                print this and exit\n"
	"\n"
	"With none of them it records nothing until `qprof attach` asks it to.\n";

static const char *value_of(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

static void reject(const char *name, const char *expected)
{
	QP_SAY("ignoring ", name, "=", getenv(name), ": expected ", expected);
}

static long read_number(const char *name, long most, long otherwise, const char *expected)
{
	const char *text = value_of(name);
	if (!text)
		return otherwise;
	char *end;
	long number = strtol(text, &end, 10);
	if (!*end && number >= 0 && number <= most)
		return number;
	reject(name, expected);
	return otherwise;
}

static bool read_switch(const char *name, bool otherwise)
{
	return read_number(name, 1, otherwise, "0 or 1");
}

/* Returning from the handler of a fault would only repeat the fault. */
static int read_signal(const char *name)
{
	const char *expected = "the number of a signal that can be caught, such as 10 or 12";
	int number = (int)read_number(name, SIGRTMAX, 0, expected);
	bool is_fault =
		number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
	bool is_libcs = number > SIGSYS && number < SIGRTMIN;
	if (number != SIGKILL && number != SIGSTOP && !is_fault && !is_libcs)
		return number;
	reject(name, expected);
	return 0;
}

static uint64_t read_duration(const char *name)
{
	static const struct {
		const char *suffix;
		double ns;
	} units[] = { { "ns", 1 },   { "us", 1e3 }, { "µs", 1e3 },
		      { "ms", 1e6 }, { "s", 1e9 },  { "", 1e9 } };
	const char *text = value_of(name);
	if (!text)
		return 0;
	char *suffix;
	double number = strtod(text, &suffix);
	for (size_t i = 0; i < sizeof(units) / sizeof(*units); i++)
		if (suffix != text && number >= 0 && number * units[i].ns < 1e18 &&
		    strcmp(suffix, units[i].suffix) == 0)
			return (uint64_t)(number * units[i].ns);
	reject(name, "a duration such as 500ns, 10us or 1ms");
	return 0;
}

static void read_patterns(const char *name, char patterns[static QP_PATTERNS_SIZE])
{
	const char *text = value_of(name);
	if (text && strlen(text) >= QP_PATTERNS_SIZE)
		QP_SAY("ignoring ", name, ": it is longer than 8191 bytes; use wildcards");
	else if (text)
		memcpy(patterns, text, strlen(text) + 1);
}

static uint32_t read_budget(const char *name)
{
	uint32_t budget = QP_DEFAULT_BUDGET;
	if (value_of(name) && !qp_budget_parse(value_of(name), &budget))
		reject(name, QP_BUDGET_FORM);
	return budget;
}

static void read_invitation(struct qp_environment *environment)
{
	char *at = getenv(QP_RECORDER_VARIABLE);
	uint64_t parts[6] = { 0 };
	for (size_t i = 0; at && *at && i < sizeof(parts) / sizeof(*parts); i++)
		parts[i] = strtoull(at + (i > 0), &at, 16);
	environment->invitation = (struct qp_invitation){ parts[0], parts[1], (int32_t)parts[2],
							  (int32_t)parts[3], (int64_t)parts[4] };
	environment->recording_flags = (uint32_t)parts[5];
}

static void settle_conflicts(struct qp_environment *environment)
{
	if (environment->file && environment->kernel_trace) {
		QP_SAY("error: QPROF_FILE and QPROF_KERNEL_TRACE=1 exclude each other, so the "
		       "program runs unprofiled; unset one of them");
		environment->file = NULL;
		environment->kernel_trace = false;
	}
	if (environment->method == QP_METHOD_PROCESS_CPU && !environment->file) {
		QP_SAY("ignoring QPROF_METHOD=3: CPU time cannot be lined up with an LTTng trace; "
		       "use it with QPROF_FILE");
		environment->method = QP_METHOD_BEST;
	}
	bool per_event =
		environment->kernel_trace || environment->recording_flags & QP_RECORDING_PER_EVENT;
	if (per_event && environment->settings.min_duration_ns)
		QP_SAY("ignoring QPROF_MIN_DURATION: it needs QPROF_FILE or a packed recording");
}

void qp_environment_read(struct qp_environment *environment)
{
	if (read_switch("QPROF_HELP", false))
		qp_syscall(SYS_exit_group, write(STDOUT_FILENO, help, strlen(help)) < 0);
	environment->file = value_of("QPROF_FILE");
	const char *preload = value_of("LD_PRELOAD");
	environment->is_preloaded = preload && strstr(preload, "libqprof.so");
	environment->kernel_trace = read_switch("QPROF_KERNEL_TRACE", false);
	environment->start_paused = !read_switch("QPROF_START", true);
	environment->method = read_number("QPROF_METHOD", QP_METHOD_PROCESS_CPU, 0, "0, 1, 2 or 3");
	environment->stop_signal = read_signal("QPROF_SIG_STOP_PROFILING");
	environment->continue_signal = read_signal("QPROF_SIG_CONT_PROFILING");

	struct qp_settings *settings = &environment->settings;
	settings->max_depth = read_number("QPROF_MAX_DEPTH", UINT32_MAX, 0, "a whole number");
	settings->min_duration_ns = read_duration("QPROF_MIN_DURATION");
	read_patterns("QPROF_INCLUDE", settings->include);
	read_patterns("QPROF_EXCLUDE", settings->exclude);
	read_patterns("QPROF_KEEP", settings->keep);
	settings->budget = read_budget("QPROF_OVERHEAD");
	settings->max_call_rate =
		read_number(QP_CALL_RATE_VARIABLE, UINT32_MAX, 0, "a whole number");
	read_patterns(QP_SLOWER_THAN_VARIABLE, settings->slower_than);
	if (environment->method != QP_METHOD_PROCESS_CPU)
		settings->flags = environment->file ? QP_RECORDING_SELF_SOURCE : 0;
	read_invitation(environment);
	settle_conflicts(environment);
}
