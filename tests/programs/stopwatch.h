/* Lets a workload say how long its work took, without its start-up. */
#pragma once
#include <stdio.h>
#include <time.h>

static inline __attribute__((no_instrument_function)) long long stopwatch_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline __attribute__((no_instrument_function)) void stopwatch_print(const char *function,
									   long long start)
{
	printf("{\"function\": \"%s\", \"wall_ns\": %lld}\n", function, stopwatch_now() - start);
}
