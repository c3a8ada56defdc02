/*
 * Two callers wait, in turn, at one instruction with one stack pointer, so only their return
 * addresses tell the stacks apart. Both lie under 8 KiB of frames. Prints how long each waited.
 */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 300
#define KEPT __attribute__((noinline))

static volatile long waited_ns[2];

static long now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

KEPT void nap(int microseconds, int caller)
{
	long began_ns = now_ns();
	usleep(microseconds);
	waited_ns[caller] += now_ns() - began_ns;
}

KEPT void descend(int depth, int microseconds, int caller) // NOLINT(misc-no-recursion)
{
	volatile char frame[1024];
	frame[0] = 0;
	if (depth)
		descend(depth - 1, microseconds, caller);
	else
		nap(microseconds, caller);
	frame[1] = frame[0];
}

KEPT void brief(void)
{
	descend(7, 200, 0);
	waited_ns[0] += 0;
}

KEPT void lengthy(void)
{
	descend(7, 1000, 1);
	waited_ns[1] += 0;
}

int main(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		brief();
		lengthy();
	}
	printf("{\"brief\": %ld, \"lengthy\": %ld}\n", waited_ns[0], waited_ns[1]);
}
