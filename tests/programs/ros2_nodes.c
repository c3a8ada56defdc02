/*
 * Two nodes that emit what rclcpp's do. The lidar's timer publishes scans to the planner. Once, it
 * keeps the map locked for long, and the planner's callback waits for that.
 * With an argument it first says "ready" and waits for a line.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "ros2_events.h"

#define EMIT(...) lttng_ust_tracepoint(ros2, __VA_ARGS__)
#define SCANS 20
#define SLOW_SCAN 12

/* What tracef() calls. Its header cannot share a file with a provider's definitions. */
void lttng_ust__tracef(const char *format, ...);

/* Only their addresses matter. */
static char lidar, planner, timer, topic, subscription, service, on_timer, on_scan, on_reset;

static pthread_mutex_t map = PTHREAD_MUTEX_INITIALIZER;
static sem_t scans, planned;

static long now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void create_nodes(void)
{
	EMIT(rcl_node_init, &lidar, "lidar", "/robot");
	EMIT(rcl_timer_init, &timer, 5000000);
	EMIT(rclcpp_timer_callback_added, &timer, &on_timer);
	EMIT(rclcpp_callback_register, &on_timer, "Lidar::on_timer()");
	EMIT(rclcpp_timer_link_node, &timer, &lidar);

	EMIT(rcl_node_init, &planner, "planner", "/robot");
	EMIT(rcl_subscription_init, &topic, &planner, "/scan");
	EMIT(rclcpp_subscription_init, &topic, &subscription);
	EMIT(rclcpp_subscription_callback_added, &subscription, &on_scan);
	EMIT(rclcpp_callback_register, &on_scan, "Planner::on_scan(Scan const&)");
	EMIT(rcl_service_init, &service, &planner, "/reset");
	EMIT(rclcpp_service_callback_added, &service, &on_reset);
	EMIT(rclcpp_callback_register, &on_reset, "Planner::on_reset()");
}

/* The callback begins in one call of this and ends in another, as with a wrapper's helpers. */
static __attribute__((noinline)) void announce(const void *callback, int begins)
{
	if (begins)
		EMIT(callback_start, callback, 0);
	else
		EMIT(callback_end, callback);
}

static __attribute__((noinline)) void plan(void)
{
	pthread_mutex_lock(&map);
	pthread_mutex_unlock(&map);
}

static void *spin_planner(void *unused)
{
	long around_ns = 0, within_ns = 0;
	for (int i = 0; i < SCANS; i++) {
		sem_wait(&scans);
		around_ns -= now_ns();
		announce(&on_scan, 1);
		within_ns -= now_ns();
		sem_post(&planned);
		plan();
		within_ns += now_ns();
		announce(&on_scan, 0);
		around_ns += now_ns();
	}
	announce(&on_reset, 1);
	announce(&on_reset, 0);
	printf("{\"function\": \"on_scan\", \"within_ns\": %ld, \"around_ns\": %ld}\n", within_ns,
	       around_ns);
	return unused;
}

static __attribute__((noinline)) void publish(int scan)
{
	pthread_mutex_lock(&map);
	EMIT(rclcpp_publish, &scans);
	sem_post(&scans);
	sem_wait(&planned);
	if (scan == SLOW_SCAN) {
		lttng_ust__tracef("saving the map at scan %d", scan);
		usleep(150000);
	}
	pthread_mutex_unlock(&map);
}

int main(int argc, char **argv __attribute__((unused)))
{
	if (argc > 1) {
		puts("ready");
		fflush(stdout);
		getchar();
		while (!lttng_ust_tracepoint_enabled(ros2, callback_end))
			usleep(1000);
	}
	create_nodes();
	sem_init(&scans, 0, 0);
	sem_init(&planned, 0, 0);
	pthread_t thread;
	pthread_create(&thread, NULL, spin_planner, NULL);
	for (int scan = 0; scan < SCANS; scan++) {
		usleep(5000);
		announce(&on_timer, 1);
		publish(scan);
		announce(&on_timer, 0);
	}
	return pthread_join(thread, NULL);
}
