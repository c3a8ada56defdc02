/* Counts distinct threads, of any hosts. Those that began close together take a few bits each. */
#pragma once
#include "analyzer/model/thread.h"

/* All zeroes is empty. */
struct qp_thread_set {
	GHashTable *words; /* a word of bits for each run of serial numbers that has a member */
	guint count;
};

void qp_thread_set_add(struct qp_thread_set *set, const struct qp_thread *thread);
void qp_thread_set_merge(struct qp_thread_set *into, const struct qp_thread_set *from);
void qp_thread_set_clear(struct qp_thread_set *set);
