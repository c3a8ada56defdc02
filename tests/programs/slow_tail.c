/*
 * Three workers serve requests. One in 25 is slow, in the way that the argument names, and is of
 * the tenant "big". Every request also does the same usual work, which is more than the slow ones
 * add.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <qprof.h>

#define WORKERS 3
#define REQUESTS 100
#define NOT_INLINED __attribute__((noinline))

static int collects;

__attribute__((no_instrument_function)) static long long cpu_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

__attribute__((no_instrument_function)) static void compute(int microseconds)
{
	for (long long end = cpu_us() + microseconds; cpu_us() < end;)
		continue;
}

NOT_INLINED static void mark(void)
{
	compute(2000);
}

NOT_INLINED static void sweep(void)
{
	compute(2001);
}

NOT_INLINED static void compact(void)
{
	compute(2002);
}

NOT_INLINED static void collect(void)
{
	mark();
	sweep();
	compact();
}

NOT_INLINED static void usual(void)
{
	usleep(collects ? 100 : 6000);
}

NOT_INLINED static void flush(void)
{
	usleep(4000);
}

NOT_INLINED static void request(int id)
{
	int is_slow = id % 25 == 7;
	qprof_tag_int("id", id);
	qprof_tag_text("tenant", is_slow ? "big" : "small");
	qprof_tag_int("shard", id / 25 % 2);
	usual();
	if (is_slow && collects)
		collect();
	else if (is_slow)
		flush();
}

static void *worker(void *first_id)
{
	char name[16];
	snprintf(name, sizeof(name), "worker-%d", *(int *)first_id / REQUESTS);
	pthread_setname_np(pthread_self(), name);
	for (int i = 0; i < REQUESTS; i++)
		request(*(int *)first_id + i);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[WORKERS];
	int first_ids[WORKERS];
	collects = argc > 1 && strcmp(argv[1], "collect") == 0;
	for (int i = 0; i < WORKERS; i++) {
		first_ids[i] = i * REQUESTS;
		pthread_create(&threads[i], NULL, worker, &first_ids[i]);
	}
	for (int i = 0; i < WORKERS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
