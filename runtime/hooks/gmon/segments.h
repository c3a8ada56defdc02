/*
 * The memory of the table of counts. It is mapped a segment at a time, as entries are taken, since
 * mlockall() counts every mapping against the program's limit. A segment never moves.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "runtime/hooks/gmon/table.h"
#include "tracepoints/packed/blocks.h"

#define QP_SEGMENT_ENTRIES 4096

#pragma GCC visibility push(hidden)
/* Its `entries` are not mapped behind it: use qp_segments_entry(). */
extern struct qp_counts *qp_counts;
extern struct qp_count *qp_segments[QP_COUNTS_ENTRIES / QP_SEGMENT_ENTRIES];
#pragma GCC visibility pop

/* Maps a new table of zeros in place of any that was inherited. A recorder can map a shared one. */
bool qp_segments_create(bool is_shared);
/* Maps the entry's segment, if need be. NULL if there is no memory. */
struct qp_count *qp_segments_add_entry(uint32_t index);
/* A shared table cannot grow under a seccomp filter, so this maps all of it. */
void qp_segments_before_sandbox(void);

/* NULL if the entry's segment is not mapped yet. */
static inline struct qp_count *qp_segments_entry(uint32_t index)
{
	struct qp_count *segment = QP_LOAD(qp_segments[index / QP_SEGMENT_ENTRIES]);
	return segment ? segment + index % QP_SEGMENT_ENTRIES : NULL;
}
