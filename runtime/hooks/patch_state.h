/*
 * What a process and its recorder share about patchable sites. It lies in the control block.
 *
 * Both patch. An idle process runs none of the library's code, so the recorder patches from outside
 * at an attach, a detach, a suspension and a change of filter. It also patches out the functions
 * that a real-time or sandboxed thread drops. The process does all else.
 */
#pragma once
#include <stdint.h>

#define QP_MAX_SITE_TABLES 384
#define QP_MAX_DROPS 16384

enum qp_patcher_id {
	QP_PATCHER_NONE,
	QP_PATCHER_PROCESS,
	QP_PATCHER_RECORDER,
};

/* One loaded binary. Its addresses are the process's. */
struct qp_site_table {
	uint64_t sites, count; /* of struct qp_site; 0 if the place is free */
	uint64_t key, bias;
	/* Of its program headers, which show that it is still there. */
	uint64_t headers, headers_size, headers_hash;
};

/* A function that the overhead budget has dropped. */
struct qp_drop {
	uint64_t key, offset;
	uint64_t calls, mean_ns;
	uint32_t epoch_plus_one; /* it holds while this is the present one */
	uint32_t emitted_era;
};

struct qp_patch_state {
	/* An enum qp_patcher_id. Its holder may write to code, and to the rest of this group. */
	uint32_t lock;
	uint32_t lock_count;
	uint32_t unloads_under_way; /* no binary may be patched that could be among them */
	uint32_t is_in, was_in;     /* the sites that are wanted */
	uint32_t restarts; /* times that they went in again: the calls that were open are stale */

	uint32_t has_unlisted_binary; /* which has no stubs, or found no place in the list */
	uint32_t recorder_can_patch;
	uint32_t is_for_recorder; /* one has left, after adding to the sites that were in */
	uint32_t epoch;           /* each attach begins with no function dropped */
	uint32_t requests;        /* grows when the process leaves a drop to the recorder */
	uint32_t drop_count;
	uint64_t drops; /* the address of the array */

	uint32_t table_count; /* of the places that were ever used */
	struct qp_site_table tables[QP_MAX_SITE_TABLES];
};
