/* The command line of `record` and `attach`. */
#pragma once
#include "runtime/recorder/collector/collector.h"
#include "runtime/recorder/schedulers.h"

enum qp_verb {
	QP_VERB_RECORD,
	QP_VERB_ATTACH
};

/* How a recorder that --target started hears from the host and answers it. */
#define QP_ON_TARGET_JSON "json"
#define QP_ON_TARGET_TEXT "text"
/* The control command by which the host passes on a signal that it has received. */
#define QP_HOST_SIGNAL "host-signal"

struct qp_options {
	enum qp_verb verb;
	char **arguments; /* borrowed: all that follow the verb */
	char **program;   /* borrowed: the last arguments; NULL if no program is to be started */
	char **processes; /* attach: pids or names */
	char *cgroup;
	gboolean children;

	char *output, *url, *session, *target;
	char *control;
	int control_fd; /* -1: none */
	char *on_target;

	enum qp_scheduler_source scheduler;
	struct qp_collector_options collector;
	bool system_wide, flight_recorder;
	unsigned max_snapshots;
	uint64_t duration_ns;            /* 0: no limit */
	uint64_t buffer_size, keep_last; /* 0: not given */

	char **events;      /* patterns of the program's own tracepoints, or NULL */
	char **environment; /* NAME=VALUE */
	char *cwd;
};

/* argv[0] is the verb. Clear the options even on failure. */
bool qp_options_parse(struct qp_options *options, enum qp_verb verb, char **argv, GError **error);
void qp_options_clear(struct qp_options *options);
typedef struct qp_options qp_options;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_options, qp_options_clear)

/* Whether the trace is written to a folder on this machine, and to which. */
const char *qp_options_folder(const struct qp_options *options);

/* Fails unless LTTng can take each of them, which may be NULL. */
bool qp_options_check_events(char **patterns, GError **error);

/* For a command that takes options and nothing else. */
bool qp_options_parse_only(char **argv, const char *summary, const GOptionEntry *entries,
			   GError **error);
