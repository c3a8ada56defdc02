/* crowded deep|herd|named COUNT: waits in very many stacks, or among many threads. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNTRACED __attribute__((no_instrument_function))
#define LEVELS_BETWEEN_MOVES 100

static pthread_barrier_t everyone;

static UNTRACED void move_to(int cpu)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

// NOLINTNEXTLINE(misc-no-recursion)
static __attribute__((noinline)) void descend(long depth)
{
	if (depth % LEVELS_BETWEEN_MOVES == 0) {
		move_to((int)(depth / LEVELS_BETWEEN_MOVES % 2));
		usleep(100);
	}
	if (depth > 1)
		descend(depth - 1);
}

static void *take_turns(void *name)
{
	if (name)
		pthread_setname_np(pthread_self(), name);
	pthread_barrier_wait(&everyone);
	for (int i = 0; i < 3; i++)
		sched_yield();
	return NULL;
}

static UNTRACED void herd(long count, int are_named)
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	char(*names)[16] = calloc(count, sizeof(*names));
	move_to(sched_getcpu());
	pthread_barrier_init(&everyone, NULL, count);
	for (long i = 0; i < count; i++) {
		snprintf(names[i], sizeof(names[i]), "worker-%hu", (unsigned short)i);
		pthread_create(&threads[i], NULL, take_turns, are_named ? names[i] : NULL);
	}
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(names);
	free(threads);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	long count = strtol(argv[2], NULL, 10);
	if (strcmp(argv[1], "deep") == 0)
		descend(count);
	else
		herd(count, strcmp(argv[1], "named") == 0);
	return 0;
}
