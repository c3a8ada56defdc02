/*
 * What the patterns make of each function, as a recorder works it out for a process that has read
 * no names. It lies in the arena. Neighbours mostly share a verdict, so only the changes are kept.
 * While the recorder rewrites it a hook may read a wrong verdict, which the next gate makes it
 * forget.
 */
#pragma once
#include <string.h>

#include "tracepoints/symbols/patterns.h"

#define QP_VERDICT_BINARIES 1024
#define QP_VERDICT_CHANGES 30000
#define QP_VERDICT_DURATIONS 64
/* In a code. Its other bits index `slow_ns` and `late_ns`. */
#define QP_VERDICT_HIDDEN 0x80
#define QP_VERDICT_KEPT 0x40

struct qp_verdicts {
	uint32_t binary_count, change_count;
	uint64_t slow_ns[QP_VERDICT_DURATIONS], late_ns[QP_VERDICT_DURATIONS];
	struct qp_judged_binary {
		uint64_t key;
		uint32_t first,
			count; /* of its changes, which are in order and begin at offset 0 */
	} binaries[QP_VERDICT_BINARIES];
	/* Each code holds from its offset to the next. */
	uint32_t offsets[QP_VERDICT_CHANGES];
	uint8_t codes[QP_VERDICT_CHANGES];
};

/* False if the binary was not judged. */
static inline bool qp_verdicts_find(const struct qp_verdicts *verdicts, uint64_t key,
				    uint64_t offset, struct qp_verdict *verdict)
{
	uint32_t count = QP_LOAD(verdicts->binary_count);
	for (uint32_t i = 0; i < count && i < QP_VERDICT_BINARIES; i++) {
		if (verdicts->binaries[i].key != key)
			continue;
		uint64_t low = QP_LOAD(verdicts->binaries[i].first);
		uint64_t high = low + QP_LOAD(verdicts->binaries[i].count);
		if (low == high || high > QP_VERDICT_CHANGES)
			return false;
		while (high - low > 1) {
			uint64_t middle = (low + high) / 2;
			*(verdicts->offsets[middle] <= offset ? &low : &high) = middle;
		}
		uint8_t code = QP_LOAD(verdicts->codes[low]);
		*verdict = (struct qp_verdict){ code & QP_VERDICT_HIDDEN,
						verdicts->slow_ns[code % QP_VERDICT_DURATIONS],
						code & QP_VERDICT_KEPT,
						verdicts->late_ns[code % QP_VERDICT_DURATIONS] };
		return true;
	}
	return false;
}

/* Touches only the pages that are in use. */
static inline void qp_verdicts_copy(struct qp_verdicts *to, const struct qp_verdicts *from)
{
	size_t binaries = QP_LOAD(from->binary_count), changes = QP_LOAD(from->change_count);
	if (binaries > QP_VERDICT_BINARIES || changes > QP_VERDICT_CHANGES)
		return;
	memcpy(to->slow_ns, from->slow_ns, sizeof(to->slow_ns));
	memcpy(to->late_ns, from->late_ns, sizeof(to->late_ns));
	memcpy(to->offsets, from->offsets, changes * sizeof(*to->offsets));
	memcpy(to->codes, from->codes, changes);
	memcpy(to->binaries, from->binaries, binaries * sizeof(*to->binaries));
	to->change_count = (uint32_t)changes;
	QP_STORE(to->binary_count, (uint32_t)binaries);
}
