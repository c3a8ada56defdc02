/*
 * One source component in a graph of its own, whose streams the caller pulls. So a stream that
 * fails stops no other, and hosts share nothing and can be read on different threads.
 */
#pragma once
#include <babeltrace2/babeltrace.h>

#include "common/error.h"

struct qp_trace_source {
	bt_graph *graph;
	GPtrArray *iterators; /* one for each port */
	const bt_component_class_source *class;
	GPtrArray *paths;    /* as the user knows them */
	GPtrArray *copies;   /* what is read instead, if they were damaged */
	GPtrArray *findings; /* sentences about the damage */
	bool is_live;
	bool decodes_ctf; /* the component is babeltrace2's, so what fails in it is damage */
	bool has_crashed; /* the graph may be in any state, and is never released */
};

struct qp_trace_source *qp_trace_source_open_file(const char *path, GError **error);
struct qp_trace_source *qp_trace_source_open_ctf(const bt_component_class_source *ctf,
						 GPtrArray *folders, GError **error);
/* One session of a relay. Its one iterator ends when the session does. */
struct qp_trace_source *qp_trace_source_open_live(const bt_component_class_source *live,
						  const char *url, GError **error);
/* A second source for the same stored trace, which must not outlive the first. May be NULL. */
struct qp_trace_source *qp_trace_source_reopen(const struct qp_trace_source *source);
void qp_trace_source_close(struct qp_trace_source *source);

/* Runs code that uses the graph. Returns false if babeltrace2 crashed on damage in it. */
bool qp_trace_source_call(struct qp_trace_source *source, void (*call)(void *data), void *data);

/* Widens the range to hold the source's, in nanoseconds from its clock's origin. */
void qp_trace_source_widen_range(const struct qp_trace_source *source, int64_t *begin_ns,
				 int64_t *end_ns);
