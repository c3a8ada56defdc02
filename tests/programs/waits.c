/* Waits whose causes are known in advance. The argument names the scenario. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define UNTRACED __attribute__((no_instrument_function))
#define MS 1000L /* in microseconds */

static atomic_bool stopping;

static UNTRACED void check(bool succeeded, const char *what)
{
	if (!succeeded) {
		perror(what);
		exit(1);
	}
}

static UNTRACED long cpu_time_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec / 1000;
}

static UNTRACED void burn(long us)
{
	for (long end = cpu_time_us() + us; cpu_time_us() < end;)
		for (volatile int i = 0; i < 2000; i++)
			;
}

static UNTRACED void allow_cpus(int count)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	for (int cpu = 0; cpu < count; cpu++)
		CPU_SET(cpu, &set);
	check(sched_setaffinity(0, sizeof(set), &set) == 0, "sched_setaffinity");
}

static UNTRACED pthread_t start(const char *name, void *(*body)(void *))
{
	pthread_t thread;
	pthread_create(&thread, NULL, body, NULL);
	pthread_setname_np(thread, name);
	return thread;
}

/* processes: a client waits for a server, which starts a thread and waits for that. */

static void search_index(void)
{
	burn(60 * MS);
}

static void await_backend(void)
{
	usleep(40 * MS);
}

static void *look_up(void *unused)
{
	search_index();
	await_backend();
	return unused;
}

static void parse_request(void)
{
	burn(30 * MS);
}

static void answer(int requests, int replies)
{
	char byte;
	check(read(requests, &byte, 1) == 1, "read");
	parse_request();
	pthread_join(start("finder", look_up), NULL);
	check(write(replies, &byte, 1) == 1, "write");
}

static void ask_server(int requests, int replies)
{
	char byte = 0;
	check(write(requests, &byte, 1) == 1 && read(replies, &byte, 1) == 1, "pipe");
}

static UNTRACED void processes(void)
{
	int requests[2];
	int replies[2];
	check(pipe(requests) == 0 && pipe(replies) == 0, "pipe");
	if (fork() == 0) {
		pthread_setname_np(pthread_self(), "server");
		answer(requests[0], replies[1]);
		exit(0);
	}
	usleep(50 * MS);
	ask_server(requests[1], replies[0]);
	wait(NULL);
}

/* bystander: the interrupts that end two waits hit a thread that has nothing to do with them. */

static int datagrams;

static void *spin(void *unused)
{
	while (!stopping)
		;
	return unused;
}

static void time_out(void)
{
	poll(NULL, 0, 100);
}

static void receive(void)
{
	char byte;
	check(recv(datagrams, &byte, 1, 0) == 1, "recv");
}

static void *send_late(void *unused)
{
	usleep(100 * MS);
	check(send(datagrams, "", 1, 0) == 1, "send");
	return unused;
}

static UNTRACED void bystander(void)
{
	struct sockaddr_in own = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr *address = (struct sockaddr *)&own;
	socklen_t size = sizeof(own);
	datagrams = socket(AF_INET, SOCK_DGRAM, 0);
	check(datagrams >= 0 && bind(datagrams, address, size) == 0 &&
		      getsockname(datagrams, address, &size) == 0 &&
		      connect(datagrams, address, size) == 0,
	      "loopback");
	allow_cpus(1);
	pthread_t spinner = start("bystander", spin);
	time_out();
	pthread_t sender = start("sender", send_late);
	receive();
	stopping = true;
	pthread_join(spinner, NULL);
	pthread_join(sender, NULL);
}

/* disk: writes through to the device that holds the current folder. */

static void save(int file)
{
	static const char block[1 << 18] = { 1 };
	for (int i = 0; i < 8; i++)
		check(write(file, block, sizeof(block)) > 0 && fsync(file) == 0, "save");
}

static UNTRACED void disk(void)
{
	int file = open("saved", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	check(file >= 0, "saved");
	save(file);
	close(file);
}

/* pool: a worker is mostly idle. In each job it waits for a reply, on a semaphore too. */

enum {
	JOBS = 8
};
static sem_t job_queued, request_sent, reply_sent;

static void take_job(void)
{
	sem_wait(&job_queued);
}

static void await_reply(void)
{
	sem_wait(&reply_sent);
}

static void handle_job(void)
{
	burn(3 * MS);
	sem_post(&request_sent);
	await_reply();
}

static void *worker(void *unused)
{
	for (int i = 0; i < JOBS; i++) {
		take_job();
		handle_job();
	}
	return unused;
}

static void queue_job(void)
{
	sem_post(&job_queued);
}

static void send_reply(void)
{
	sem_post(&reply_sent);
}

static UNTRACED void pool(void)
{
	sem_init(&job_queued, 0, 0);
	sem_init(&request_sent, 0, 0);
	sem_init(&reply_sent, 0, 0);
	pthread_t thread = start("worker", worker);
	for (int i = 0; i < JOBS; i++) {
		usleep(20 * MS);
		queue_job();
		sem_wait(&request_sent);
		usleep(10 * MS);
		send_reply();
	}
	pthread_join(thread, NULL);
}

/* spread: no one stack has a hundredth of the time, but those below busy() have most of it. */

static void branch(int depth);

static void left(int depth)
{
	branch(depth);
}

static void right(int depth)
{
	branch(depth);
}

static void branch(int depth)
{
	if (depth) {
		left(depth - 1);
		right(depth - 1);
	} else {
		burn(100);
	}
}

static void busy(void)
{
	branch(9);
}

static UNTRACED void spread(void)
{
	busy();
}

/* crowd: threads begin on one CPU, and the balancer may then spread them over two. */

static void *crunch(void *unused)
{
	allow_cpus(2);
	burn(60 * MS);
	return unused;
}

static UNTRACED void crowd(void)
{
	pthread_t threads[7];
	allow_cpus(1);
	for (int i = 0; i < 7; i++)
		threads[i] = start("crowd", crunch);
	for (int i = 0; i < 7; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "processes", processes }, { "bystander", bystander }, { "disk", disk },
		{ "pool", pool },           { "spread", spread },       { "crowd", crowd }
	};
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			scenarios[i].run();
			return 0;
		}
	}
	return 2;
}
