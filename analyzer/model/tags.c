#include "analyzer/model/tags.h"

#include <glib.h>
#include <string.h>

/* Each entry is the name and its NUL, a type, and then the text and its NUL, or the number. */
struct __attribute__((packed)) qp_tags {
	uint16_t size;
	uint8_t count;
	char entries[];
};

enum type {
	NUMBER,
	TEXT
};

#define LARGEST_ENTRY (2 * (QP_MAX_TAG_LENGTH + 1) + 1)
G_STATIC_ASSERT(sizeof(struct qp_tags) + (size_t)QP_MAX_TAGS * LARGEST_ENTRY <= UINT16_MAX);

size_t qp_tags_size(const struct qp_tags *tags)
{
	return tags ? tags->size : 0;
}

struct qp_tags *qp_tags_copy(const struct qp_tags *tags)
{
	return g_memdup2(tags, qp_tags_size(tags));
}

static const char *end_of_entry(const struct qp_tag *tag)
{
	return tag->text ? strchr(tag->text, '\0') + 1
			 : strchr(tag->name, '\0') + 2 + sizeof(tag->number);
}

bool qp_tags_next(const struct qp_tags *tags, struct qp_tag *tag)
{
	if (!tags)
		return false;
	const char *name = tag->name ? end_of_entry(tag) : tags->entries;
	if (name == (const char *)tags + tags->size)
		return false;
	const char *type = strchr(name, '\0') + 1;
	*tag = (struct qp_tag){ name, .text = *type == TEXT ? type + 1 : NULL };
	if (!tag->text)
		memcpy(&tag->number, type + 1, sizeof(tag->number));
	return true;
}

static char *put_text(char *at, const char *text)
{
	at = mempcpy(at, text, strnlen(text, QP_MAX_TAG_LENGTH));
	*at = '\0';
	return at + 1;
}

static size_t encode(char entry[static LARGEST_ENTRY], const struct qp_tag *tag)
{
	char *at = put_text(entry, tag->name);
	*at++ = tag->text ? TEXT : NUMBER;
	at = tag->text ? put_text(at, tag->text) : mempcpy(at, &tag->number, sizeof(tag->number));
	return (size_t)(at - entry);
}

bool qp_tags_set(struct qp_tags **tags, const struct qp_tag *tag)
{
	static const struct qp_tags empty = { .size = sizeof(empty) };
	const struct qp_tags *old = *tags ? *tags : &empty;
	char entry[LARGEST_ENTRY];
	size_t size = encode(entry, tag);

	/* The entry goes between these two. */
	const char *end = (const char *)old + old->size, *head_end = end, *tail = end;
	QP_FOR_EACH_TAG(known, *tags)
		if (g_str_equal(known.name, entry)) {
			head_end = known.name;
			tail = end_of_entry(&known);
		}
	bool is_new = head_end == end;
	if (is_new && old->count == QP_MAX_TAGS)
		return false;

	size_t total = old->size - (size_t)(tail - head_end) + size;
	struct qp_tags *next = g_malloc(total);
	char *at = mempcpy(next, old, (size_t)(head_end - (const char *)old));
	memcpy(mempcpy(at, entry, size), tail, (size_t)(end - tail));
	next->size = (uint16_t)total;
	next->count += is_new;
	g_free(*tags);
	*tags = next;
	return true;
}

bool qp_tag_equal(const struct qp_tag *a, const struct qp_tag *b)
{
	return a->number == b->number && !g_strcmp0(a->text, b->text) &&
	       g_str_equal(a->name, b->name);
}
