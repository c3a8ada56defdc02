#include "runtime/hooks/system/clock.h"

#include <string.h>

#include "tracepoints/packed/parse.h"

#define ONE_NS_A_TICK (UINT64_C(1) << QP_PACKED_RATE_SHIFT)
#define FIRST_MEASUREMENT_NS (20 * QP_US)
#define MAX_LIFETIME_NS (10 * QP_MS)

static uint64_t read_counter_in_order(void)
{
	qp_cpu_finish_earlier_work();
	return qp_cpu_counter();
}

/* The tightest of a few tries, since an interrupt can fall between the readings. */
static struct qp_instant read_both(void)
{
	struct qp_instant best = { 0 };
	uint64_t narrowest = UINT64_MAX;
	for (int i = 0; i < 3; i++) {
		uint64_t before = read_counter_in_order();
		uint64_t ns = qp_time_ns(CLOCK_MONOTONIC);
		uint64_t width = read_counter_in_order() - before;
		if (width < narrowest) {
			narrowest = width;
			best = (struct qp_instant){ before + width / 2, ns };
		}
	}
	return best;
}

static uint64_t rate_between(struct qp_instant from, struct qp_instant to)
{
	if (to.ticks <= from.ticks || to.ns <= from.ns)
		return 0;
	return (uint64_t)((double)(to.ns - from.ns) / (double)(to.ticks - from.ticks) *
			  (double)ONE_NS_A_TICK);
}

/* The kernel withdraws the counter from its clock sources once it sees CPUs disagree. */
static bool counter_is_safe(void)
{
#ifdef QP_COUNTER_CLOCKSOURCE
	char sources[256];
	qp_read_text("/sys/devices/system/clocksource/clocksource0/available_clocksource", sources,
		     sizeof(sources));
	if (!strstr(sources, QP_COUNTER_CLOCKSOURCE))
		return false;
#endif
	return qp_cpu_counter_is_steady();
}

struct qp_clock qp_clock_choose(enum qp_clock_method method)
{
	struct qp_clock clock = { QP_CLOCK_MONOTONIC, .rough_rate = ONE_NS_A_TICK };
	if (method == QP_METHOD_PROCESS_CPU) {
		clock.kind = QP_CLOCK_PROCESS_CPU;
		clock.origin =
			(struct qp_instant){ qp_clock_read(&clock), qp_time_ns(CLOCK_MONOTONIC) };
		return clock;
	}
	bool is_safe = method != QP_METHOD_ELAPSED && counter_is_safe();
	if (!is_safe && method != QP_METHOD_COUNTER)
		return clock;

	struct qp_instant origin = read_both(), now;
	do
		now = read_both();
	while (now.ns - origin.ns < FIRST_MEASUREMENT_NS);
	uint64_t rate = rate_between(origin, now);
	return rate ? (struct qp_clock){ QP_CLOCK_COUNTER, !is_safe, rate, origin } : clock;
}

/* A suspend moves one clock and not the other, so a sudden change must be seen twice. */
static void calibrate(struct qp_calibration *calibration, struct qp_instant now)
{
	uint64_t rate = rate_between(calibration->base, now), known = calibration->rate;
	bool jumped = QP_MAX(rate, known) - QP_MIN(rate, known) > known / 100;
	calibration->rate_jumped = jumped && (!calibration->rate_jumped || !rate);
	if (calibration->rate_jumped) {
		calibration->base = calibration->next_base = now;
		return;
	}
	calibration->rate = rate;
	if (now.ns - calibration->next_base.ns > QP_SECOND) {
		calibration->base = calibration->next_base;
		calibration->next_base = now;
	}
}

struct qp_anchor qp_clock_anchor(const struct qp_clock *clock, struct qp_calibration *calibration,
				 uint64_t ticks)
{
	if (clock->kind != QP_CLOCK_COUNTER)
		return (struct qp_anchor){ ticks - clock->origin.ticks + clock->origin.ns,
					   ONE_NS_A_TICK, MAX_LIFETIME_NS };
	if (!calibration->rate)
		*calibration = (struct qp_calibration){ clock->origin, clock->origin,
							clock->rough_rate, false };
	struct qp_instant now = read_both();
	calibrate(calibration, now);
	/* Trusted for no longer than it was measured, a rate adds no more error than a reading. */
	uint64_t measured_ns = QP_MAX(now.ns - calibration->base.ns, FIRST_MEASUREMENT_NS);
	uint64_t ago = now.ticks - QP_MIN(ticks, now.ticks);
	return (struct qp_anchor){
		.ns = now.ns - qp_packed_ticks_to_ns(ago, calibration->rate),
		.rate = calibration->rate,
		.lifetime = qp_clock_ticks_in(clock, QP_MIN(measured_ns, MAX_LIFETIME_NS)),
	};
}
