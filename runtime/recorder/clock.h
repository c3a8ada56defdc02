/* The clock of LTTng, of perf events and of the recorder's own timers. */
#pragma once
#include <time.h>

#include "common/duration.h"

#define QP_NEVER UINT64_MAX

static inline uint64_t qp_clock_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * QP_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t qp_now_ns(void)
{
	return qp_clock_ns(CLOCK_MONOTONIC);
}

static inline struct timespec qp_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / QP_SECOND), (long)(ns % QP_SECOND) };
}

static inline void qp_sleep_ns(uint64_t ns)
{
	struct timespec duration = qp_timespec(ns);
	nanosleep(&duration, NULL);
}
