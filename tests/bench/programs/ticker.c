/* Calls tick() a few thousand times a second, then prints when it made each call. */
#include <unistd.h>

#include "../../programs/stopwatch.h"

enum {
	TICKS = 5000
};

static long long times[TICKS];

static __attribute__((noinline)) void tick(int number)
{
	times[number] = stopwatch_now();
}

int main(void)
{
	puts("ready");
	fflush(stdout);
	for (int i = 0; i < TICKS; i++) {
		usleep(300);
		tick(i);
	}
	for (int i = 0; i < TICKS; i++)
		printf("%lld\n", times[i]);
	return 0;
}
