/*
 * A server whose requests take 20 microseconds, but whose p99 is about two milliseconds.
 * docs/server-p99.md finds out why.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include <qprof.h>

#define REQUESTS 10000
#define NOT_INLINED __attribute__((noinline))

static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_done;

__attribute__((no_instrument_function)) static long long now_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

__attribute__((no_instrument_function)) static void compute(int microseconds)
{
	for (long long end = now_us() + microseconds; now_us() < end;)
		continue;
}

NOT_INLINED static void save_index(void)
{
	usleep(2000);
}

static void *janitor(void *unused)
{
	pthread_setname_np(pthread_self(), "janitor");
	while (!is_done) {
		usleep(1000);
		pthread_mutex_lock(&index_lock);
		save_index();
		pthread_mutex_unlock(&index_lock);
	}
	return unused;
}

NOT_INLINED static void search(void)
{
	pthread_mutex_lock(&index_lock);
	compute(5);
	pthread_mutex_unlock(&index_lock);
}

NOT_INLINED static void load_certificates(void)
{
	usleep(40000);
}

NOT_INLINED static void render(void)
{
	compute(20);
}

NOT_INLINED static void handle_request(int id)
{
	qprof_tag_int("id", id);
	qprof_tag_text("route", id % 10 ? "/page" : "/search");
	if (id == 1)
		load_certificates();
	if (id % 10 == 0)
		search();
	render();
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, janitor, NULL);
	for (int id = 1; id <= REQUESTS; id++)
		handle_request(id);
	is_done = 1;
	pthread_join(thread, NULL);
	printf("served %d requests\n", REQUESTS);
	return 0;
}
