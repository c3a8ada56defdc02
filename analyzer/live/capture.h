/*
 * A recording that is watched as it is made: qprof-record streams to a private lttng-relayd, which
 * is followed. However this process ends, both end, and the trace is deleted unless it is in a
 * folder of the caller's; the profiled program runs on. Any thread may call these, until
 * qp_capture_destroy(). One capture at a time.
 */
#pragma once
#include "analyzer/live/snapshot.h"
#include "common/recording_options.h"

/* It borrows all. One of `process`, `program` and the option `system_wide` is needed. */
struct qp_capture_request {
	const char *process; /* a PID or a name to attach to */
	char **program;      /* or the words of a program to launch */
	const struct qp_recording_options *options;
	const char *sysroot, *symbols;
	const char *folder; /* where the trace goes and stays; NULL for a temporary one */
	/* A local program's signals to its process group, as by `kill 0`, must not reach us. */
	bool has_own_session;
	char **spans;
};

enum qp_capture_state {
	QP_CAPTURE_STARTING,
	QP_CAPTURE_RECORDING,
	QP_CAPTURE_SUSPENDED,
	QP_CAPTURE_STOPPING,
	QP_CAPTURE_FINISHED, /* the trace is whole; a launched program may still run */
	QP_CAPTURE_FAILED,
};

/* "starting", "recording", "suspended", "stopping", "finished" or "failed". */
const char *qp_capture_state_name(enum qp_capture_state state);

/* Start it as all zeroes: g_auto(qp_capture_status) status = { 0 }; */
struct qp_capture_status {
	enum qp_capture_state state;
	int pid;         /* 0 while starting */
	bool exited;     /* a launched program has */
	int exit_status; /* as a shell gives it */
	int signal;      /* that ended it, or 0 */
	bool runs_on;    /* the recording has ended, but the recorder still waits for its program */
	char **snapshots; /* why the flight recorder took each; or NULL */
	char *problem;    /* why it failed, or else the last warning; or NULL */
	char *output;     /* the last lines that the recorder and a launched program wrote */
};

void qp_capture_status_clear(struct qp_capture_status *status);
typedef struct qp_capture_status qp_capture_status;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_capture_status, qp_capture_status_clear)

struct qp_capture;

/* Returns at once. Most failures, such as a wrong PID, show later as QP_CAPTURE_FAILED. */
struct qp_capture *qp_capture_start(const struct qp_capture_request *request, GError **error);
/* Detaches, and deletes a temporary trace. Accepts NULL. */
void qp_capture_destroy(struct qp_capture *capture);
typedef struct qp_capture qp_capture;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_capture, qp_capture_destroy)

void qp_capture_get_status(struct qp_capture *capture, struct qp_capture_status *status);
/* The caller unrefs it. */
struct qp_snapshot *qp_capture_snapshot(struct qp_capture *capture);

/*
 * Gives the recorder a command and waits for its answer: suspend, resume, stop, detach, kill,
 * or include, exclude or signal with their `words`, which may be NULL.
 */
bool qp_capture_command(struct qp_capture *capture, const char *command, char **words,
			GError **error);

/*
 * Saves the trace so far, or all of it once finished, as `qprof record -o` would: an earlier
 * recording is kept as .old, and anything else in the way is an error. So is a trace that holds
 * nothing, where an earlier one does.
 */
bool qp_capture_save(struct qp_capture *capture, const char *path, GError **error);
/* Once it has ended: whether there is anything to save. It waits for a dead recorder's rest. */
bool qp_capture_has_trace(struct qp_capture *capture);
/* Where the trace is until the capture is destroyed. Read it only once it has finished. */
const char *qp_capture_folder(const struct qp_capture *capture);
