/*
 * A servo loop that runs every 5 ms. Each step is short, and yet some miss their deadline: between
 * two steps the loop now and then saves its calibration. docs/missed-deadline.md finds it.
 */
#include <stdio.h>
#include <time.h>

enum {
	STEPS = 200,
	PERIOD_NS = 5000000,
	SECOND_NS = 1000000000
};

static __attribute__((no_instrument_function)) long cpu_time_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static __attribute__((no_instrument_function)) void work_for(long us)
{
	for (long end = cpu_time_us() + us; cpu_time_us() < end;)
		;
}

static __attribute__((noinline)) void servo_step(void)
{
	work_for(200);
}

static __attribute__((noinline)) void save_calibration(void)
{
	work_for(60000);
}

static __attribute__((noinline)) void wait_for_tick(struct timespec *tick)
{
	tick->tv_nsec += PERIOD_NS;
	tick->tv_sec += tick->tv_nsec / SECOND_NS;
	tick->tv_nsec %= SECOND_NS;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, tick, NULL);
}

int main(void)
{
	struct timespec tick;
	clock_gettime(CLOCK_MONOTONIC, &tick);
	for (int step = 1; step <= STEPS; step++) {
		wait_for_tick(&tick);
		servo_step();
		if (step == 120)
			save_calibration();
	}
	printf("made %d steps\n", STEPS);
	return 0;
}
