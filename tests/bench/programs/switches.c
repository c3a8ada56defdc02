/* switches COUNT: two threads on one CPU take turns, with one call and one switch a turn. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>

static sem_t turns[2];
static long count;

static __attribute__((noinline)) void take_turn(sem_t *mine)
{
	sem_wait(mine);
	sem_post(&turns[mine == turns]);
}

static __attribute__((no_instrument_function)) void *play(void *mine)
{
	for (long i = 0; i < count / 2; i++)
		take_turn(mine);
	return NULL;
}

__attribute__((no_instrument_function)) int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	count = strtol(argv[1], NULL, 10);
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	sched_setaffinity(0, sizeof(set), &set);
	sem_init(&turns[0], 0, 1);
	sem_init(&turns[1], 0, 0);
	pthread_t other;
	pthread_create(&other, NULL, play, &turns[1]);
	play(&turns[0]);
	return pthread_join(other, NULL);
}
