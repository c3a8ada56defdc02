/*
 * A copy of a trace without the bytes of its packed calls, which are nearly all of a large one.
 * babeltrace2 cannot pass over an event without reading it, so a range is read from the skeleton.
 * There each batch has a reference to its bytes, which are fetched only if it is decoded.
 */
#pragma once
#include <stddef.h>

struct qp_skeleton;

/* NULL if it would spare little or cannot be written: the trace itself serves, more slowly. */
struct qp_skeleton *qp_skeleton_create(const char *const *paths);
void qp_skeleton_destroy(struct qp_skeleton *skeleton); /* accepts NULL */

/* What to read in place of those paths, up to a NULL. */
const char *const *qp_skeleton_borrow_paths(const struct qp_skeleton *skeleton);

/* The bytes that a batch's `data` refers to, which the caller frees; NULL if it is no reference. */
char *qp_skeleton_fetch(const struct qp_skeleton *skeleton, const char *data, size_t *size);
