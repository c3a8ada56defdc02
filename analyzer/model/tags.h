/*
 * The values that a program put on one call, such as the request's id. A set of tags is one block
 * of bytes that points to nothing else, so it can be copied, stored and taken to another reading.
 * No table of values exists anywhere, so their number costs no memory.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QP_MAX_TAGS 32
/* A longer name or text is cut. */
#define QP_MAX_TAG_LENGTH 255

struct qp_tag {
	const char *name; /* any bytes */
	const char *text; /* any bytes; NULL: the value is `number` */
	int64_t number;
};

/* In the order in which they were first set. NULL is the empty set. Free it with g_free(). */
struct qp_tags;

/* Replaces the value of that name, or adds it. False if the set is full. `*tags` may move. */
bool qp_tags_set(struct qp_tags **tags, const struct qp_tag *tag);
struct qp_tags *qp_tags_copy(const struct qp_tags *tags);
/* Of the whole block, which needs no alignment. 0 for the empty set. */
size_t qp_tags_size(const struct qp_tags *tags);

/* Start with a tag of all zeroes. It then points into the set. False after the last. */
bool qp_tags_next(const struct qp_tags *tags, struct qp_tag *tag);
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a declaration
#define QP_FOR_EACH_TAG(tag, tags) for (struct qp_tag tag = { 0 }; qp_tags_next(tags, &(tag));)

/* Whether both have one name and one value. */
bool qp_tag_equal(const struct qp_tag *a, const struct qp_tag *b);
