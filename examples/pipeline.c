/*
 * A camera thread hands frames to two encoders, all on one CPU. Three functions take their wall
 * time for different reasons, which only the scheduler's events tell apart:
 *
 *   wait_for_camera  is blocked: it sleeps.
 *   encode_frame     runs, and is ready for as long again while the other encoder has the CPU.
 *   store_frame      is blocked too, part of the time behind the other encoder's lock.
 *
 *   qprof cc gcc -O2 -g -pthread pipeline.c -o pipeline
 *   qprof record -- ./pipeline && qprof report
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
	FRAMES = 20,
	ENCODERS = 2,
	MS = 1000 /* in microseconds */
};

/* An inlined function counts as its caller, and these are small enough to be inlined. */
#define APART __attribute__((noinline))

static sem_t frame_captured;
static pthread_mutex_t disk = PTHREAD_MUTEX_INITIALIZER;

static inline __attribute__((always_inline, no_instrument_function)) long cpu_time_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec / 1000;
}

static APART void wait_for_camera(void)
{
	usleep(30 * MS);
}

static APART void encode_frame(void)
{
	for (long end = cpu_time_us() + 10L * MS; cpu_time_us() < end;)
		;
}

static APART void store_frame(void)
{
	pthread_mutex_lock(&disk);
	usleep(5 * MS);
	pthread_mutex_unlock(&disk);
}

static void *encoder(void *name)
{
	pthread_setname_np(pthread_self(), name);
	for (int i = 0; i < FRAMES; i++) {
		sem_wait(&frame_captured);
		encode_frame();
		store_frame();
	}
	return NULL;
}

static void stay_on_this_cpu(void)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	sched_setaffinity(0, sizeof(set), &set);
}

int main(void)
{
	static char *const names[ENCODERS] = { "preview", "archive" };
	pthread_t threads[ENCODERS];
	stay_on_this_cpu();
	sem_init(&frame_captured, 0, 0);
	for (int i = 0; i < ENCODERS; i++)
		pthread_create(&threads[i], NULL, encoder, names[i]);
	for (int frame = 0; frame < FRAMES; frame++) {
		wait_for_camera();
		for (int i = 0; i < ENCODERS; i++)
			sem_post(&frame_captured);
	}
	for (int i = 0; i < ENCODERS; i++)
		pthread_join(threads[i], NULL);
	printf("encoded %d frames twice\n", FRAMES);
	return 0;
}
