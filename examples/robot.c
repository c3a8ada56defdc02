/*
 * A control loop that is late once in 300 steps, through no fault of its own: the logger rotates
 * its file while it holds the lock on the pose. docs/latency-spike.md finds it.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
	STEPS = 300,
	MS = 1000 /* in microseconds */
};

/* An inlined function counts as its caller, and these are small enough to be inlined. */
#define APART __attribute__((noinline))

static pthread_mutex_t pose_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool stopping;

static inline __attribute__((always_inline, no_instrument_function)) long cpu_time_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec / 1000;
}

static inline __attribute__((always_inline, no_instrument_function)) void work_for(long us)
{
	for (long end = cpu_time_us() + us; cpu_time_us() < end;)
		;
}

static APART void compress_log(void)
{
	work_for(80L * MS);
}

static APART void rotate_log(void)
{
	compress_log();
	usleep(20 * MS);
}

static APART void log_pose(int line)
{
	pthread_mutex_lock(&pose_lock);
	if (line == 30)
		rotate_log();
	pthread_mutex_unlock(&pose_lock);
}

static void *logger(void *unused)
{
	pthread_setname_np(pthread_self(), "logger");
	for (int line = 0; !stopping; line++) {
		log_pose(line);
		usleep(10 * MS);
	}
	return unused;
}

static APART void update_pose(void)
{
	pthread_mutex_lock(&pose_lock);
	work_for(50);
	pthread_mutex_unlock(&pose_lock);
}

static APART void control_step(void)
{
	update_pose();
	work_for(450);
}

static APART void wait_for_tick(void)
{
	usleep(2 * MS);
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, logger, NULL);
	for (int step = 0; step < STEPS; step++) {
		wait_for_tick();
		control_step();
	}
	stopping = true;
	pthread_join(thread, NULL);
	printf("made %d steps\n", STEPS);
	return 0;
}
