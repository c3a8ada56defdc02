/*
 * The process that owns a recording's LTTng daemon and session. It finishes the trace and clears
 * them away when the recorder is gone, so an orderly end and SIGKILL take the same path. And as
 * only the keeper talks to the daemon, the recorder never waits for it.
 */
#pragma once
#include "common/error.h"
#include "runtime/recorder/lttng/plan.h"

enum qp_news_kind {
	QP_NEWS_READY, /* text: why there are no kernel events, if they were planned */
	QP_NEWS_BEGUN,
	QP_NEWS_SNAPSHOT_SAVED,
	QP_NEWS_SNAPSHOT_FAILED,
	QP_NEWS_FAILED,   /* at the start or later: the session is no more */
	QP_NEWS_FINISHED, /* text: what went wrong, if anything did */
};

struct qp_news {
	enum qp_news_kind kind;
	bool has_kernel;
	bool wants_function_events; /* declared before the recording begins */
	uint64_t discarded_events;
	char lttng_home[256];
	char text[2048];
};

struct qp_keeper {
	pid_t pid;  /* 0: none */
	int socket; /* readable when there is news */
};

/* Forks, so the process must have one thread. The first news is READY or FAILED. */
bool qp_keeper_start(struct qp_keeper *keeper, const struct qp_lttng_plan *plan, GError **error);
/* Waits until nothing is left. Does nothing if there is no keeper. */
void qp_keeper_join(struct qp_keeper *keeper);

/* Waits for it. A keeper that has died is told as FAILED. */
struct qp_news qp_keeper_read(const struct qp_keeper *keeper);
/* After READY and qp_writer_load(). Nothing is sure to be recorded before it returns. */
bool qp_keeper_begin(const struct qp_keeper *keeper, const struct qp_news *ready, GError **error);
void qp_keeper_ask_for_snapshot(const struct qp_keeper *keeper);
/* The last news is then FINISHED or FAILED. */
void qp_keeper_ask_to_finish(const struct qp_keeper *keeper);
