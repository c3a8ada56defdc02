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

/* Both are valid during the visit. */
typedef void qp_visit_logged_call(void *data, const struct qp_stored_call *call,
				  const struct qp_tags *tags);
void qp_host_store_visit_log(const struct qp_host_store *store, const struct qp_function *function,
			     qp_visit_logged_call *visit, void *data);
