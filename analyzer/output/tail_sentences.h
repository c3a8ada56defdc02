/* The explanation of many calls in sentences, as sentences.h has them for one. */
#pragma once
#include "analyzer/query/tail.h"

/* The culprits of the kind of cause that has most of the extra time. */
char *qp_tail_headline(const struct qp_tail *tail);
GPtrArray *qp_tail_summary(const struct qp_tail *tail);
GPtrArray *qp_tail_notes(const struct qp_tail *tail);
