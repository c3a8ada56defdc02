/* The kernel's list of tracepoints and of their fields. */
#pragma once
#include <linux/perf_event.h>
#include <stdint.h>

#include "common/error.h"

/* Its top folder. If it is not mounted, it is mounted nowhere: only this descriptor leads to it. */
int qp_tracefs_open(GError **error);

#define QP_TRACEPOINT_FIELDS 8

struct qp_tracepoint {
	uint16_t id;
	struct qp_tracepoint_field {
		uint16_t offset, size;
		bool is_signed, is_indirect;
	} fields[QP_TRACEPOINT_FIELDS];
};

/* `name` is SYSTEM/EVENT. `fields` ends with NULL or at QP_TRACEPOINT_FIELDS. */
bool qp_tracepoint_load(struct qp_tracepoint *tracepoint, int tracefs, const char *name,
			const char *const *fields, GError **error);

static inline struct perf_event_attr qp_tracepoint_event(const struct qp_tracepoint *tracepoint)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT,
					 .config = tracepoint->id,
					 .sample_period = 1 };
}

/* `field` indexes the list that was loaded, and `raw` is a sample's. */
int64_t qp_tracepoint_integer(const struct qp_tracepoint *tracepoint, int field,
			      const unsigned char *raw);
const char *qp_tracepoint_string(const struct qp_tracepoint *tracepoint, int field,
				 const unsigned char *raw);

/* What every tracepoint's fields start with. */
struct qp_tracepoint_header {
	uint16_t id;
	uint8_t flags, preempt_count;
	int32_t tid; /* of the running thread, in the root PID namespace */
};
