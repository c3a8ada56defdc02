/* parallel THREADS N: so many threads compute fib(N). Nothing else is instrumented. */
#include <pthread.h>
#include <stdlib.h>

#include "../../programs/stopwatch.h"

static int n;

static __attribute__((noinline)) long fib(int i)
{
	return i < 2 ? i : fib(i - 1) + fib(i - 2);
}

static __attribute__((no_instrument_function)) void *work(void *unused)
{
	volatile long result = fib(n);
	(void)result;
	return unused;
}

__attribute__((no_instrument_function)) int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	long count = strtol(argv[1], NULL, 10);
	n = (int)strtol(argv[2], NULL, 10);
	pthread_t *threads = calloc(count, sizeof(*threads));
	long long start = stopwatch_now();
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, NULL) != 0)
			abort();
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	stopwatch_print("fib", start);
	free(threads);
	return 0;
}
