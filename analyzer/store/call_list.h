/*
 * The calls that a store keeps, and counts that say when the others were made. From time to time it
 * counts every function's calls, so a short stretch of the trace is known to hold any given call.
 */
#pragma once
#include "analyzer/store/host_store.h"

struct qp_stored_call {
	const struct qp_thread *thread; /* NULL: there is no call */
	uint64_t fiber;
	struct qp_interval during;
	struct qp_times times;
	uint64_t migrations;
	bool complete;
	uint64_t folded;     /* if not 0, it stands for so many calls that have no place in time */
	uint64_t tags_place; /* for qp_host_store_read_tags() */
};

/* The calls of one function that began after the start of `during`, and up to its end. */
struct qp_call_count {
	struct qp_interval during;
	uint64_t earlier, calls;
	uint64_t max_ns; /* of all its complete calls that had ended by then */
};

struct qp_call_list *qp_call_list_create(struct qp_host_store *store);
void qp_call_list_destroy(struct qp_call_list *list);
void qp_call_list_add(struct qp_call_list *list, const struct qp_call *call, uint64_t folded);
void qp_call_list_finish(struct qp_call_list *list);

typedef void qp_visit_call(void *data, const struct qp_stored_call *call);

/* In no order. */
void qp_host_store_visit_calls(const struct qp_host_store *store,
			       const struct qp_function *function, qp_visit_call *visit,
			       void *data);
/* Of a call that this store visited. The caller frees them. */
struct qp_tags *qp_host_store_read_tags(const struct qp_host_store *store,
					const struct qp_stored_call *call);
/* Whether that visits all of the function's calls, and whether some were folded. */
bool qp_host_store_has_every_call(const struct qp_host_store *store,
				  const struct qp_function *function);
uint64_t qp_host_store_count_unlisted(const struct qp_host_store *store,
				      const struct qp_function *function);
bool qp_host_store_has_folded_calls(const struct qp_host_store *store,
				    const struct qp_function *function);
/* Of struct qp_call_count, in order of time. The caller unrefs it. */
GArray *qp_host_store_count_calls(const struct qp_host_store *store,
				  const struct qp_function *function);
