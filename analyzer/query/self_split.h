/* How samples divide the self time of recorded functions among the unrecorded code below them. */
#pragma once
#include "analyzer/store/profile.h"

struct qp_self_share {
	const struct qp_row *function, *callee;
	uint64_t samples;
	struct qp_times times;
};

/* Of struct qp_self_share, in no order. The caller unrefs it. */
GPtrArray *qp_self_split(const struct qp_profile *profile);
