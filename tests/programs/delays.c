/*
 * One function for each kind of delay. Each prints what the program itself measured of it.
 * With the argument "fair" or "fifo" it only computes on CPU 1, for a limit to throttle.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define UNTRACED __attribute__((no_instrument_function))
#define MS 1000000L
#define PAGE 4096
#define PAGES 4096
#define FILE_PAGES 64

static UNTRACED void check(bool succeeded, const char *what)
{
	if (!succeeded) {
		perror(what);
		exit(1);
	}
}

static UNTRACED long read_clock(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static UNTRACED void spin(long ns)
{
	for (long end = read_clock(CLOCK_MONOTONIC) + ns; read_clock(CLOCK_MONOTONIC) < end;)
		for (volatile int i = 0; i < 20000; i++)
			;
}

static UNTRACED pthread_t start(const char *name, void *(*run)(void *), void *argument)
{
	pthread_t thread;
	check(pthread_create(&thread, NULL, run, argument) == 0, "pthread_create");
	pthread_setname_np(thread, name);
	return thread;
}

static UNTRACED void pin(int cpu)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	check(sched_setaffinity(0, sizeof(set), &set) == 0, "sched_setaffinity");
}

static void touch_memory(volatile char *memory)
{
	for (long page = 0; page < PAGES; page++)
		memory[page * PAGE] = 1;
}

static void read_mapping(const volatile char *memory)
{
	for (long page = 0; page < FILE_PAGES; page++)
		(void)memory[page * PAGE];
}

static UNTRACED void faults(void)
{
	char *memory = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	check(memory != MAP_FAILED, "mmap");
	madvise(memory, (size_t)PAGES * PAGE, MADV_NOHUGEPAGE);
	touch_memory(memory);
	printf("minor_faults %d\n", PAGES);

	int file = open("mapped", O_RDWR | O_CREAT | O_TRUNC, 0600);
	size_t size = (size_t)FILE_PAGES * PAGE;
	check(write(file, memory, size) == (ssize_t)size && fsync(file) == 0, "write");
	posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
	memory = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
	check(memory != MAP_FAILED, "mmap");
	madvise(memory, size, MADV_RANDOM);
	struct rusage before, after;
	getrusage(RUSAGE_THREAD, &before);
	read_mapping(memory);
	getrusage(RUSAGE_THREAD, &after);
	printf("major_faults %ld\n", after.ru_majflt - before.ru_majflt);
}

static void read_random(int device, char *buffer, size_t size)
{
	check(read(device, buffer, size) > 0, "read");
}

/* The size doubles until the call is long enough for many timer ticks. */
static UNTRACED void long_system_call(void)
{
	const size_t most = 64 << 20;
	char *buffer = mmap(NULL, most, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	int device = open("/dev/urandom", O_RDONLY);
	long took_ns = 0;
	for (size_t size = 1 << 20; size <= most && took_ns < 60 * MS; size *= 2) {
		long began_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);
		read_random(device, buffer, size);
		took_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) - began_ns;
	}
}

static void read_often(int device)
{
	char bytes[4096];
	for (int i = 0; i < 6000; i++)
		check(read(device, bytes, sizeof(bytes)) > 0, "read");
}

static void sleep_until(long deadline_ns)
{
	struct timespec deadline = { deadline_ns / (1000 * MS), deadline_ns % (1000 * MS) };
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
}

static UNTRACED void late_timer(void)
{
	prctl(PR_SET_TIMERSLACK, 20 * MS);
	long deadline_ns = read_clock(CLOCK_MONOTONIC) + 20 * MS;
	sleep_until(deadline_ns);
	printf("late_ns %ld\n", read_clock(CLOCK_MONOTONIC) - deadline_ns);
	prctl(PR_SET_TIMERSLACK, 0);
}

static void plan(void)
{
	spin(40 * MS);
}

static UNTRACED void *serve(void *socket)
{
	char byte;
	check(read(*(int *)socket, &byte, 1) == 1, "read");
	/* On one CPU the server may preempt the client, which must first get to its wait. */
	usleep(50000);
	plan();
	check(write(*(int *)socket, &byte, 1) == 1, "write");
	return NULL;
}

static void ask_by_udp(int socket)
{
	char byte = 0;
	check(write(socket, &byte, 1) == 1 && read(socket, &byte, 1) == 1, "udp");
}

static void ask_by_tcp(int socket)
{
	struct epoll_event event = { .events = EPOLLIN };
	int poller = epoll_create1(0);
	check(epoll_ctl(poller, EPOLL_CTL_ADD, socket, &event) == 0 && write(socket, "", 1) == 1 &&
		      epoll_wait(poller, &event, 1, -1) == 1,
	      "tcp");
}

static UNTRACED void loopback(int type, void (*ask)(int socket))
{
	struct sockaddr_in own = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr *address = (struct sockaddr *)&own;
	socklen_t size = sizeof(own);
	int server = socket(AF_INET, type, 0), client = socket(AF_INET, type, 0);
	check(bind(server, address, size) == 0 && getsockname(server, address, &size) == 0 &&
		      (type == SOCK_DGRAM || listen(server, 1) == 0) &&
		      connect(client, address, size) == 0 &&
		      getsockname(client, address, &size) == 0,
	      "loopback");
	if (type == SOCK_STREAM)
		server = accept(server, NULL, NULL);
	else
		check(connect(server, address, size) == 0, "connect");
	pthread_t thread = start("server", serve, &server);
	ask(client);
	pthread_join(thread, NULL);
}

static pthread_mutex_t plain_mutex, timed_mutex, robust_mutex, condition_mutex;
static pthread_rwlock_t rwlock;
static pthread_cond_t condition;
static pthread_barrier_t barrier;
static sem_t all_held;
static void *_Atomic wanted;

/* The sleeps give the other thread time to begin its wait. */
static UNTRACED void keep_until_wanted(void *lock)
{
	while (wanted != lock)
		usleep(5000);
	usleep(60000);
}

static void release(pthread_mutex_t *mutex)
{
	keep_until_wanted(mutex);
	pthread_mutex_unlock(mutex);
}

static UNTRACED void *hold_locks(void *unused)
{
	pthread_mutex_lock(&plain_mutex);
	pthread_mutex_lock(&timed_mutex);
	pthread_mutex_lock(&robust_mutex);
	pthread_rwlock_wrlock(&rwlock);
	sem_post(&all_held);
	release(&plain_mutex);
	release(&timed_mutex);
	release(&robust_mutex);
	keep_until_wanted(&rwlock);
	pthread_rwlock_unlock(&rwlock);
	for (int round = 0; round < 3; round++) {
		usleep(20000);
		pthread_barrier_wait(&barrier);
	}
	usleep(20000);
	pthread_mutex_lock(&condition_mutex);
	pthread_mutex_unlock(&condition_mutex);
	pthread_cond_signal(&condition);
	return unused;
}

static void take_locks(void)
{
	struct timespec far = { .tv_sec = time(NULL) + 100 };
	wanted = &plain_mutex;
	pthread_mutex_lock(&plain_mutex);
	wanted = &timed_mutex;
	pthread_mutex_timedlock(&timed_mutex, &far);
	wanted = &robust_mutex;
	pthread_mutex_lock(&robust_mutex);
	wanted = &rwlock;
	pthread_rwlock_rdlock(&rwlock);
}

static void await_events(void)
{
	pthread_mutex_lock(&condition_mutex);
	for (int round = 0; round < 3; round++)
		pthread_barrier_wait(&barrier);
	pthread_cond_wait(&condition, &condition_mutex);
}

static UNTRACED void locks(void)
{
	pthread_mutexattr_t robust;
	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&robust_mutex, &robust);
	pthread_barrier_init(&barrier, NULL, 2);
	sem_init(&all_held, 0, 0);
	pthread_t holder = start("holder", hold_locks, NULL);
	sem_wait(&all_held);
	take_locks();
	await_events();
	pthread_join(holder, NULL);
}

static atomic_bool stopping;

static UNTRACED void *compete(void *unused)
{
	check(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }) == 0 &&
		      setpriority(PRIO_PROCESS, gettid(), 19) == 0,
	      "priority");
	while (!stopping)
		spin(MS);
	return unused;
}

static void share_cpu(void)
{
	spin(150 * MS);
}

static UNTRACED void preemption(void)
{
	pin(sched_getcpu());
	pthread_t rival = start("rival", compete, NULL);
	check(setpriority(PRIO_PROCESS, gettid(), 18) == 0, "setpriority");
	usleep(20000);
	share_cpu();
	stopping = true;
	pthread_join(rival, NULL);
}

static void compute(void)
{
	spin(2200 * MS);
}

UNTRACED int main(int argc, char **argv)
{
	if (argc > 1) {
		pin(1);
		check(strcmp(argv[1], "fifo") != 0 ||
			      sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 10 }) == 0,
		      "SCHED_FIFO");
		usleep(200000);
		compute();
		return 0;
	}
	faults();
	long_system_call();
	read_often(open("/dev/urandom", O_RDONLY));
	late_timer();
	loopback(SOCK_DGRAM, ask_by_udp);
	loopback(SOCK_STREAM, ask_by_tcp);
	locks();
	preemption();
	return 0;
}
