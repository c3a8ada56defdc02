/*
 * Finds one call among millions. Calls are numbered from 1 in the order in which they began, over
 * all selected threads of all hosts. If the store skipped some calls of the function, its counts
 * lead to a short range, which is read again.
 */
#pragma once
#include "analyzer/store/call_list.h"
#include "analyzer/store/store.h"

/* With neither a number nor a time it is the slowest: an incomplete one only if all are. */
struct qp_call_choice {
	const struct qp_row *row;
	uint64_t number;    /* or 0 */
	struct qp_bound at; /* of the calls that are open then, the innermost */
	const char *host;   /* or NULL */
	int32_t tid;        /* or 0; only beside a time */
	/* Or 0. It tells apart nested calls that begin at once, as at a range's start or a loss. */
	uint64_t length_ns;
};

/* Its threads are those of the store that was asked. */
struct qp_call_in_context {
	struct qp_stored_call call;
	guint host;
	uint64_t number, count;
	/* Some calls are known only as sums: the number is rough, and there is no median call. */
	bool has_folded;
	struct qp_stored_call median;
	struct qp_tags *tags, *median_tags; /* the caller frees them */
};

/* Sets `*part` to the last range that it read, if any, which the caller destroys. */
bool qp_calls_find(const struct qp_store *store, const struct qp_call_choice *choice,
		   struct qp_call_in_context *found, struct qp_store **part, GError **error);
