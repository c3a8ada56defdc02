/*
 * A stored trace as the page sees it: with the threads, CPUs, functions and names of all hosts in
 * one numbering. Times are since the epoch. Once built it is constant, and any thread may draw it.
 */
#pragma once
#include "analyzer/store/store.h"

/* The names that the page needs beside the stores', which come first. */
enum qp_fixed_name {
	QP_NAME_NONE,
	QP_NAME_WAIT_KINDS = QP_NAME_NONE,                /* by enum qp_wait_kind */
	QP_NAME_MIGRATION_CAUSES = QP_WAIT_INTERRUPT + 1, /* by enum qp_migration_cause */
	QP_FIXED_NAMES = QP_NAME_MIGRATION_CAUSES + QP_MIGRATION_CAUSE_COUNT,
};

/* Items number their subjects within their host. These make the numbers the index's. */
struct qp_index_host {
	const struct qp_host_store *store;
	guint first_thread, first_name;
	GArray *rows; /* of guint: each function's place in the summary */
};

/* A thread or a CPU. */
struct qp_index_group {
	const struct qp_index_host *host;
	const struct qp_group *lanes;
	const struct qp_thread *thread; /* or NULL */
};

struct qp_index {
	struct qp_store *store; /* that is drawn */
	/* The one that answers questions. It is the same, unless that has been refined from it. */
	const struct qp_store *outline;
	GPtrArray *hosts;
	GArray *threads, *cpus; /* of struct qp_index_group */
	uint64_t first_ns, begin_ns, end_ns;
	char *summary; /* JSON */

	uint64_t calls;
	uint64_t skipped_under_ns; /* 0: it has every call */
	bool too_deep;
	struct qp_index *coarser; /* private */
};

/* It takes little longer than a report, as it skips ever longer calls once there are many. */
struct qp_index *qp_index_build(const struct qp_reader *reader, GError **error);
/* Reads the trace again, for every call. */
struct qp_index *qp_index_refine(struct qp_index *coarse, GError **error);
struct qp_index *qp_index_ref(struct qp_index *index);
void qp_index_unref(struct qp_index *index);
typedef struct qp_index qp_index;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_index, qp_index_unref)

static inline uint64_t qp_index_relative(const struct qp_index *index, uint64_t time_ns)
{
	return CLAMP(time_ns, index->first_ns, index->end_ns) - index->first_ns;
}

static inline guint qp_index_function(const struct qp_index_host *host, uint64_t subject)
{
	return g_array_index(host->rows, guint, subject);
}

static inline uint64_t qp_index_name(const struct qp_index_host *host, uint64_t number)
{
	return number ? host->first_name + number - 1 : 0;
}
