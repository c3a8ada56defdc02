/* Has one of each thing that the viewer draws: a tail, a late loop, a lock and page faults. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <qprof.h>

#define APART __attribute__((noinline))

enum {
	MS = 1000, /* in microseconds */
	PERIOD_NS = 50000000,
	PAGE = 4096,
	PAGES = 8192,
	MARKS = 1200 /* more than one list holds */
};

static pthread_mutex_t map_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t wanted, taken;
static volatile unsigned sum;

static APART void tiny(void)
{
	sum++;
}

static APART void fetch(void)
{
	usleep(300 * MS); /* <img src=x onerror=alert(1)> */
}

static APART void request(int number)
{
	qprof_tag_int("id", number);
	qprof_tag_text("customer", number % 50 == 7 ? "<b>big</b>" : "small");
	if (number % 50 == 7) {
		qprof_tag_int("account", INT64_MAX);
		fetch();
	}
}

static APART void touch(void)
{
	size_t size = (size_t)PAGES * PAGE;
	volatile char *pages =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		abort();
	madvise((void *)pages, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += PAGE)
		pages[at] = 1;
}

static void *rebuild_map(void *unused)
{
	pthread_setname_np(pthread_self(), "mapper");
	sem_wait(&wanted);
	pthread_mutex_lock(&map_lock);
	sem_post(&taken);
	usleep(100 * MS);
	pthread_mutex_unlock(&map_lock);
	return unused;
}

static APART void step(int cycle)
{
	if (cycle == 15) {
		sem_post(&wanted);
		sem_wait(&taken);
	}
	pthread_mutex_lock(&map_lock); /* the wait */
	pthread_mutex_unlock(&map_lock);
}

static APART void dawdle(void)
{
	usleep(250 * MS);
}

/* It lasts under three quarters of the run, or else the requests would seem to wait for work. */
static APART void loop(void)
{
	struct timespec due;
	clock_gettime(CLOCK_MONOTONIC, &due);
	for (int cycle = 0; cycle < 60; cycle++) {
		long ns = due.tv_nsec + PERIOD_NS;
		due = (struct timespec){ due.tv_sec + ns / 1000000000, ns % 1000000000 };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		if (cycle == 40)
			dawdle();
		step(cycle);
	}
}

int main(void)
{
	pthread_t mapper;
	sem_init(&wanted, 0, 0);
	sem_init(&taken, 0, 0);
	pthread_create(&mapper, NULL, rebuild_map, NULL);
	for (int number = 0; number < 300; number++)
		request(number);
	for (int i = 0; i < MARKS; i++)
		qprof_mark("<i>served</i>");
	touch();
	loop();
	for (int i = 0; i < 2000000; i++)
		tiny();
	return pthread_join(mapper, NULL);
}
