/*
 * Applies the lists of --include, --exclude, --slower-than and --keep, for the hooks and the
 * recorder. It allocates nothing, and is safe in a signal handler.
 */
#pragma once
#include "tracepoints/symbols/name_match.h"
#include "tracepoints/symbols/pattern_set.h"

#define QP_LATE_MARK '+'

/* Lists with commas between the patterns. Those of `slower_than` end in "=NANOSECONDS",
 * with QP_LATE_MARK before the number if they are from --late. */
struct qp_patterns {
	const char *include, *exclude, *slower_than, *keep;
};

/* Asked when a pattern has matched all that a symbol alone can show. */
typedef bool qp_details_matcher(struct qp_text pattern, const struct qp_named *named, void *data);

/* The function or block that patterns are matched against. Each name may be NULL. */
struct qp_pattern_input {
	const char *label; /* of a block */
	const char *names; /* of a function: see symbol_name.h. Any one of them selects it. */
	const char *path;  /* of the function's binary */
	qp_details_matcher *match_details; /* NULL: arguments and origins are not compared */
	void *data;
};

struct qp_verdict {
	bool is_hidden;
	uint64_t slow_ns; /* a call that lasts longer is reported; 0: none is */
	bool is_kept;     /* the overhead budget may not drop it */
	uint64_t late_ns; /* a cycle that begins later is reported; 0: none is */
};

static inline bool qp_patterns_are_empty(struct qp_patterns patterns)
{
	return !*patterns.include && !*patterns.exclude && !*patterns.slower_than &&
	       !*patterns.keep;
}

/* Adds the patterns that select the input to `matched`, unless that is NULL. */
struct qp_verdict qp_patterns_apply(struct qp_patterns patterns, struct qp_pattern_input input,
				    struct qp_pattern_set *matched);
