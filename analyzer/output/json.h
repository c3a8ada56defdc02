/* The pieces that every JSON result is made of. Each returns a new reference. */
#pragma once
#include <jansson.h>
#include <stdio.h>

#include "analyzer/store/profile.h"

#define QP_JSON_SCHEMA 1

/* Any bytes, made valid UTF-8; NULL is null. */
json_t *qp_json_text(const char *text);
json_t *qp_json_count(uint64_t count);
json_t *qp_json_texts(const GPtrArray *texts);
/* Sets "page_faults", and "major_faults", which are among them. */
void qp_json_add_faults(json_t *object, struct qp_faults faults);
json_t *qp_json_times(const struct qp_times *times);
/* The innermost `count` names, outermost first, after "(N more)" if there are others. */
json_t *qp_json_stack_end(struct qp_symbolizer *symbolizer, const struct qp_stack *stack,
			  size_t count);
/* The same, with a count that only a runaway recursion reaches. */
json_t *qp_json_stack(struct qp_symbolizer *symbolizer, const struct qp_stack *stack);
/* "count", "p50_ns", "p99_ns" and "max_ns". */
json_t *qp_json_percentiles(const struct qp_durations *durations);
json_t *qp_json_function(const struct qp_row *row);
json_t *qp_json_thread(struct qp_symbolizer *symbolizer, const struct qp_thread *thread);

/* "running_ns" and so on. */
const char *qp_state_key(enum qp_state state);
/* Adds the five keys of TIMES. */
void qp_json_add_times(json_t *object, const struct qp_times *times);

/*
 * Writes one JSON object a member at a time, and its lists an element at a time, so that a long
 * result is never whole in memory. Values are taken.
 */
struct qp_json_writer {
	FILE *out;
	bool in_list, needs_comma;
};

/* Begins with "schema". */
struct qp_json_writer qp_json_begin(FILE *out);
void qp_json_write(struct qp_json_writer *writer, const char *key, json_t *value);
/* The list lasts until the next member. */
void qp_json_begin_list(struct qp_json_writer *writer, const char *key);
void qp_json_write_element(struct qp_json_writer *writer, json_t *value);
/* Each member of an object, and its arrays as lists. */
void qp_json_write_members(struct qp_json_writer *writer, json_t *object);
void qp_json_end(struct qp_json_writer *writer);
