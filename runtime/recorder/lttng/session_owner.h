/*
 * The process that owns a recording's LTTng daemon and session; ps shows it as qprof-keeper. It
 * finishes the trace and clears them away when the recorder is gone, so an orderly end and SIGKILL
 * take the same path. Only it talks to the daemon, so the recorder never waits for the daemon.
 */
#pragma once
#include "common/error.h"
#include "runtime/recorder/lttng/plan.h"

enum qp_owner_message_kind {
	QP_OWNER_READY, /* text: why there are no kernel events, if they were planned */
	QP_OWNER_BEGUN,
	QP_OWNER_SNAPSHOT_SAVED,
	QP_OWNER_SNAPSHOT_FAILED,
	QP_OWNER_FAILED,   /* at the start or later: the session is no more */
	QP_OWNER_FINISHED, /* text: what went wrong, if anything did */
};

struct qp_owner_message {
	enum qp_owner_message_kind kind;
	bool has_kernel, has_one_buffer, has_private_daemon;
	bool wants_function_events; /* declared before the recording begins */
	uint64_t discarded_events;
	char lttng_home[256];
	char text[2048];
};

struct qp_session_owner {
	pid_t pid;  /* 0: none */
	int socket; /* readable when there is a message */
};

/* Forks, so the process must have one thread. The first message is READY or FAILED. */
bool qp_session_owner_start(struct qp_session_owner *owner, const struct qp_lttng_plan *plan,
			    GError **error);
/* Waits until nothing is left. Does nothing if there is no owner. */
void qp_session_owner_join(struct qp_session_owner *owner);

/* Waits for the next message. If the owner has died, that is FAILED. */
struct qp_owner_message qp_session_owner_read(const struct qp_session_owner *owner);
/* After READY and qp_writer_load(). Nothing is sure to be recorded before it returns. */
bool qp_session_owner_begin(const struct qp_session_owner *owner,
			    const struct qp_owner_message *ready, GError **error);
void qp_session_owner_ask_for_snapshot(const struct qp_session_owner *owner);
/* The last message is then FINISHED or FAILED. */
void qp_session_owner_ask_to_finish(const struct qp_session_owner *owner);
