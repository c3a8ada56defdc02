#include "runtime/hooks/names/labels.h"

#include <string.h>

#include "runtime/hooks/system/system.h"
#include "tracepoints/module_key.h"
#include "tracepoints/packed/blocks.h"

#define MAX_LABELS 16384
#define BUCKETS (2 * MAX_LABELS)
/* Spreads labels over a thread's table of functions as code is spread. */
#define ALIGNMENT 16

struct labels {
	uint32_t count, used;
	uint32_t buckets[BUCKETS]; /* where in `texts`; 0: empty */
	char texts[(MAX_LABELS + 1) * (QP_MAX_LABEL + 1)];
};

static void *shared_labels;
static const char overflow[] = QP_LABEL_OVERFLOW;

static uint32_t store(struct labels *labels, const char *name, size_t length)
{
	if (QP_LOAD(labels->count) >= MAX_LABELS || QP_ADD(labels->count, 1) > MAX_LABELS)
		return 0;
	uint32_t size = (length + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
	uint32_t at = ALIGNMENT + QP_ADD(labels->used, size) - size;
	memcpy(labels->texts + at, name, length);
	return at;
}

uintptr_t qp_labels_intern(const char *name)
{
	struct labels *labels = qp_allocate_once(&shared_labels, sizeof(*labels));
	if (!labels)
		return 0;
	name = name && *name ? name : "(unnamed)";
	size_t length = strnlen(name, QP_MAX_LABEL);
	uint32_t stored = 0;
	for (uint64_t hash = qp_module_key(name, length) >> 16;; hash++) {
		uint32_t *bucket = &labels->buckets[hash % BUCKETS];
		if (!QP_LOAD(*bucket)) {
			if (!stored && !(stored = store(labels, name, length)))
				return (uintptr_t)overflow;
			QP_SWAP_IF(*bucket, 0, stored);
		}
		const char *text = labels->texts + QP_LOAD(*bucket);
		if (strncmp(text, name, length) == 0 && !text[length])
			return (uintptr_t)text;
	}
}

const char *qp_labels_text(uintptr_t address)
{
	uintptr_t labels = (uintptr_t)QP_LOAD(shared_labels);
	bool is_label = labels && address - labels < sizeof(struct labels);
	return is_label || address == (uintptr_t)overflow ? (const char *)address : NULL;
}
