/* The observers of a model. */
#pragma once
#include "analyzer/model/observer.h"

#define QP_MAX_OBSERVERS 8

struct qp_observers {
	struct {
		const struct qp_observer *observer;
		void *data;
	} members[QP_MAX_OBSERVERS];
	unsigned count;
	uint64_t min_call_ns; /* on_call may skip shorter calls */
	bool skips_figures;   /* those of the functions may lack calls */
	bool listening;       /* the selected range has begun */
	bool wants_enters, wants_calls, wants_stacks, wants_spans, wants_migrations;
	bool wants_plain_calls, wants_wakes, wants_delays, wants_marks;
};

#define QP_NOTIFY(observers, callback, ...)                                                        \
	for (unsigned member = 0; (observers)->listening && member < (observers)->count; member++) \
		if ((observers)->members[member].observer->callback)                               \
	(observers)->members[member].observer->callback((observers)->members[member].data,         \
							__VA_ARGS__)
