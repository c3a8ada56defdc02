/* The ticks that events are stamped with, and their relation to CLOCK_MONOTONIC. */
#pragma once
#include "runtime/hooks/system/cpu.h"
#include "runtime/hooks/system/system.h"
#include "tracepoints/packed/format.h"

enum qp_clock_method {
	QP_METHOD_BEST,
	QP_METHOD_COUNTER,
	QP_METHOD_ELAPSED,
	QP_METHOD_PROCESS_CPU,
};

struct qp_instant {
	uint64_t ticks, ns;
};

struct qp_clock {
	enum qp_packed_clock kind;
	bool is_unsafe; /* a counter that may differ between CPUs */
	uint64_t rough_rate;
	struct qp_instant origin;
};

/* Each thread's own. Its rate is measured over the last second or two, to follow NTP. */
struct qp_calibration {
	struct qp_instant base, next_base;
	uint64_t rate;
	bool rate_jumped;
};

struct qp_anchor {
	uint64_t ns, rate;
	uint64_t lifetime; /* the ticks for which it is accurate */
};

struct qp_clock qp_clock_choose(enum qp_clock_method method);

static inline uint64_t qp_clock_read(const struct qp_clock *clock)
{
	if (clock->kind == QP_CLOCK_COUNTER)
		return qp_cpu_counter();
	return qp_time_ns(clock->kind == QP_CLOCK_PROCESS_CPU ? CLOCK_PROCESS_CPUTIME_ID
							      : CLOCK_MONOTONIC);
}

/* Roughly. */
static inline uint64_t qp_clock_ticks_in(const struct qp_clock *clock, uint64_t ns)
{
	return (ns << QP_PACKED_RATE_SHIFT) / clock->rough_rate;
}

/* For a reading of a moment ago. `calibration` starts out zeroed. */
struct qp_anchor qp_clock_anchor(const struct qp_clock *clock, struct qp_calibration *calibration,
				 uint64_t ticks);
