/*
 * A trace that has been read once: its profile, and the timeline of each host. Queries take what
 * they can from it. For the detail that it skipped they read a range again, which passes over the
 * calls before that range without decoding them.
 */
#pragma once
#include "analyzer/store/host_store.h"
#include "analyzer/store/reader.h"

/* Enough for any question, and hardly slower to make than a report. */
#define QP_OUTLINE_PLAN                                                                            \
	((struct qp_store_plan){ .exact_changes = 20000,                                           \
				 .sampling_ns = 20000,                                             \
				 .lists_calls = true,                                              \
				 .skips_short_calls = true })

struct qp_store {
	struct qp_reader reader; /* it owns its paths, and borrows the rest */
	struct qp_profile *profile;
	GPtrArray *hosts; /* of struct qp_host_store, as the profile's models */

	/* Private. */
	struct qp_store_plan plan;
	struct qp_pass pass;
	GPtrArray *chunk_indexes;
	struct qp_skeleton *skeleton;
	char *stamp;
};

/* One thread at a time may read traces, and may use the reader's symbolizer. */
struct qp_store *qp_store_read(const struct qp_reader *reader, struct qp_store_plan plan,
			       GError **error);
void qp_store_destroy(struct qp_store *store); /* accepts NULL */
typedef struct qp_store qp_store;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_store, qp_store_destroy)

/* Fails once the trace has been recorded again or removed: another reading would not fit. */
bool qp_store_check_current(const struct qp_store *store, GError **error);

/* For a store that will be asked many questions. It takes about a fifth of a reading. */
void qp_store_speed_up_ranges(struct qp_store *store);

/* The store's selection, narrowed to a range. */
struct qp_selection qp_store_select(const struct qp_store *store, struct qp_interval range);
/* How far a reading must go to explain the time up to `end_ns`. */
uint64_t qp_store_end_of_evidence(const struct qp_store *store, uint64_t end_ns);
/* Makes another pass over the trace. The selection's lists must outlive the pass. */
bool qp_store_read_again(const struct qp_store *store, const struct qp_selection *selection,
			 struct qp_pass *pass, GError **error);
/* The same into a new store, whose threads and functions have the names of the whole trace. */
struct qp_store *qp_store_read_part(const struct qp_store *whole,
				    const struct qp_selection *selection, struct qp_store_plan plan,
				    GError **error);

/* The whole trace's row for a function of any reading, or NULL. */
const struct qp_row *qp_store_row_of(const struct qp_store *store,
				     const struct qp_function *function);
