/*
 * Every call of a few functions, with its tags, however short it is. The log is in the spill, in no
 * order, and can only be read from end to end. A usual call takes about four bytes.
 */
#pragma once
#include "analyzer/store/call_list.h"

/* It logs the functions that the store's plan names. */
struct qp_call_log *qp_call_log_create(struct qp_host_store *store);
void qp_call_log_destroy(struct qp_call_log *log);

/* False if the function has calls that were not logged. */
bool qp_host_store_has_log(const struct qp_host_store *store, const struct qp_function *function);

/* Calls that follow each other in the log, and are alike but for their begin and end. */
struct qp_logged_calls {
	struct qp_stored_call first;
	const struct qp_tags *tags;
	/* If there are several, each is complete, has no tags, and spent all its time in this. */
	enum qp_state state;
	size_t count;
	struct qp_interval during[256];
};

static inline struct qp_stored_call qp_logged_call(const struct qp_logged_calls *calls,
						   size_t place)
{
	struct qp_stored_call call = calls->first;
	if (place) {
		call.during = calls->during[place];
		call.times.ns[calls->state] = qp_interval_length(call.during);
	}
	return call;
}

/* They are valid during the visit. */
typedef void qp_visit_logged_calls(void *data, const struct qp_logged_calls *calls);
void qp_host_store_visit_log(const struct qp_host_store *store, const struct qp_function *function,
			     qp_visit_logged_calls *visit, void *data);
