/* The state of a recording, shared by the files of this folder. */
#pragma once
#include "common/trace_folder.h"
#include "runtime/recorder/control_channel.h"
#include "runtime/recorder/lttng/session_owner.h"
#include "runtime/recorder/program.h"
#include "runtime/recorder/signals.h"
#include "tracepoints/recorder/recorder_format.h"

enum qp_stage {
	QP_STAGE_RECORDING,
	QP_STAGE_STOPPED,  /* or about to be; a program of ours is still waited for */
	QP_STAGE_DETACHED, /* stopped, and the program is not waited for */
};

struct qp_snapshots {
	unsigned saved;
	GQueue reasons;     /* static texts: why each snapshot in progress was asked for */
	const char *wanted; /* the reason for the next one, or NULL */
	uint64_t slow_calls, late_calls, abrupt_ends;
};

struct qp_attached_process {
	pid_t pid;
	bool has_hooks; /* its calls are recorded through them, from the attach on */
};

struct qp_recording {
	const struct qp_options *options;
	struct qp_control_channel *control;
	const GArray *named; /* the pid of each operand of `attach` */
	pid_t attached;      /* the first process */
	GArray *attached_processes;
	struct qp_program program;

	struct qp_trace_folder *output;
	struct qp_session_owner owner;
	struct qp_collector *collector;
	GPtrArray *sources;
	GHashTable *adopted; /* system-wide: how often each pid was looked at */
	GArray *helpers;     /* our children that are not the program's */
	int signals, relay;

	char *session, *command;
	struct qp_recording_description description;
	char **include, **exclude;
	uint64_t disk_reserve;

	enum qp_stage stage;
	bool suspended, failed, has_counts, warned_of_stall, announced_children, warned_of_missed;
	bool has_functions, was_suspended;
	uint64_t began_ns, ends_ns, next_definitions_ns, next_adoption_ns, next_check_ns;
	uint64_t trigger_check_ns; /* 0 until there are calls */
	uint64_t program_ended_ns;
	uint64_t last_alive_ns; /* when the program, or an instrumented child, was last seen */
	struct qp_collector_totals final_totals; /* once the collector is gone */
	struct qp_snapshots snapshots;
};

/* The process that was started or attached to; 0 if there is none, or it was reaped. */
static inline pid_t qp_recording_pid(const struct qp_recording *recording)
{
	return recording->program.pid && !recording->program.ended ? recording->program.pid
								   : recording->attached;
}

static inline struct qp_collector_totals qp_recording_totals(const struct qp_recording *recording)
{
	return recording->collector ? qp_collector_totals(recording->collector)
				    : recording->final_totals;
}

/* start.c */
bool qp_recording_start(struct qp_recording *recording, GError **error);
void qp_recording_clear(struct qp_recording *recording);

/* drain.c: returns how many nanoseconds may pass before the next drain. */
uint64_t qp_recording_drain(struct qp_recording *recording);
void qp_recording_repeat_definitions(struct qp_recording *recording);
void qp_recording_set_suspended(struct qp_recording *recording, bool suspended);

/* stop_conditions.c: looks for a reason to stop. */
void qp_recording_check_stop_conditions(struct qp_recording *recording);
void qp_recording_stop(struct qp_recording *recording);
/* To the user, to a parent and into the trace. */
void qp_recording_warn(struct qp_recording *recording, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Stops with a warning, because the trace can take no more. */
void qp_recording_abandon(struct qp_recording *recording, const char *cause);

/* control_commands.c */
void qp_recording_take_commands(struct qp_recording *recording);

/* signals.c: all that wait, or one that came to the host of --target. */
void qp_recording_take_signals(struct qp_recording *recording);
void qp_recording_take_signal(struct qp_recording *recording, struct qp_signal received);

/* snapshots.c */
void qp_snapshots_want(struct qp_recording *recording, const char *reason);
/* Asks for the wanted snapshot. Unless `at_once`, it waits until the last one has been saved. */
void qp_snapshots_save_if_wanted(struct qp_recording *recording, bool at_once);
void qp_snapshots_take_message(struct qp_recording *recording,
			       const struct qp_owner_message *message);

/* patterns.c: warn of patterns that match nothing, during the recording and at its end. */
void qp_recording_watch_triggers(struct qp_recording *recording, uint64_t now_ns);
void qp_recording_warn_of_unmatched(const struct qp_recording *recording);

/* attached.c */
bool qp_recording_attach(struct qp_recording *recording, const GArray *pids, GError **error);
/* Has the sources record a running process too. */
void qp_recording_follow(struct qp_recording *recording, pid_t pid);
/* Attaches to the processes that have joined the cgroup. */
void qp_recording_watch_cgroup(struct qp_recording *recording);
/* It forgets those that have ended. */
bool qp_recording_has_live_process(struct qp_recording *recording);

/* events.c: warns of each --event that matched nothing. Call it once the trace is written. */
void qp_recording_warn_of_missing_events(const struct qp_recording *recording);

/* system_wide.c: attaches to the instrumented processes of the whole machine. */
void qp_recording_adopt_processes(struct qp_recording *recording);

/* content.c: what the trace holds so far. */
enum qp_trace_content qp_recording_content(const struct qp_recording *recording);
/* Commits the folder once the trace has functions. Called after each drain. */
void qp_recording_keep_if_worthwhile(struct qp_recording *recording);
/* If it has no function, tells the user and the trace why. */
void qp_recording_explain_no_calls(struct qp_recording *recording);

/* summary.c */
void qp_recording_print_start(struct qp_recording *recording);
/* Also closes the folder. */
void qp_recording_conclude(struct qp_recording *recording);
