/* Processes and threads that come and go, libraries that do, and abrupt ends. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "awkward.h"

#define NOBODY 65534

static TRACED void leaf(void)
{
	__asm__ volatile("");
}

static UNTRACED void leaves(long count)
{
	while (count--)
		leaf();
}

static UNTRACED void await(pid_t child)
{
	int status;
	insist(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

#define ROLE(name)                                                                                 \
	static TRACED void name(void)                                                              \
	{                                                                                          \
		leaves(100);                                                                       \
		printf("{\"function\": \"%s\", \"pid\": %d}\n", __func__, getpid());               \
		fflush(stdout);                                                                    \
	}

ROLE(in_parent)
ROLE(in_fork)
ROLE(in_raw_fork)
ROLE(in_exec)
ROLE(in_spawn)
ROLE(in_daemon)

static TRACED void family(void)
{
	leaf();
	pid_t child = fork();
	if (!child) {
		in_fork();
		insist(chdir("/") == 0 && execlp("/nonexistent", "-", NULL) == -1);
		execl("/proc/self/exe", arguments[0], "in_exec", NULL);
	}
	await(child);
	insist(!posix_spawn(&child, "/proc/self/exe", NULL, NULL,
			    (char *[]){ arguments[0], "in_spawn", NULL }, environ));
	await(child);
	in_parent();
	insist(daemon(1, 1) == 0);
	usleep(100000);
	in_daemon();
}

/* Starts itself in the way that is named, with no environment. */
static TRACED void start_bare(void)
{
	char *command[] = { arguments[0], "in_spawn", NULL };
	pid_t child = 0;
	clearenv();
	if (strcmp(arguments[2], "system") == 0) {
		insist(system("true") == 0); // NOLINT(cert-env33-c): it is what is tested
		return;
	}
	if (strcmp(arguments[2], "posix_spawn") == 0)
		insist(!posix_spawnp(&child, *command, NULL, NULL, command, environ));
	else if (!(child = fork()))
		execveat(AT_FDCWD, *command, command, (char *[]){ NULL }, 0);
	await(child);
}

/* No handler of pthread_atfork() runs. */
static TRACED void raw_fork(void)
{
	leaf();
	pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (!child) {
		in_raw_fork();
		exit(0);
	}
	in_parent();
	await(child);
}

static pthread_barrier_t steps;

/* Holds LTTng-UST's locks for one step, as its own threads do while they answer a daemon. */
static UNTRACED void *hold_lttng_locks(void *lttng)
{
	void (*take)(sigset_t *) = dlsym(lttng, "lttng_ust_before_fork");
	void (*give)(sigset_t *) = dlsym(lttng, "lttng_ust_after_fork_parent");
	sigset_t mask;
	take(&mask);
	pthread_barrier_wait(&steps);
	pthread_barrier_wait(&steps);
	give(&mask);
	return NULL;
}

/* The child ends at once, or after a fork of its own. */
static TRACED void raw_fork_amid_locks(void)
{
	void *lttng = dlopen("liblttng-ust.so.1", RTLD_LAZY | RTLD_NOLOAD);
	pthread_t holder;
	insist(lttng && !pthread_barrier_init(&steps, NULL, 2) &&
	       !pthread_create(&holder, NULL, hold_lttng_locks, lttng));
	pthread_barrier_wait(&steps);
	pid_t child = _Fork();
	if (!child && !number_argument())
		exit(0);
	if (!child) {
		if ((child = fork()))
			await(child);
		leaves(100);
		exit(0);
	}
	pthread_barrier_wait(&steps);
	pthread_join(holder, NULL);
	await(child);
}

static UNTRACED void *close_for_ever(void *unused)
{
	for (;;)
		close(dup(STDOUT_FILENO));
	return unused;
}

static TRACED void fork_amid_closes(void)
{
	pthread_t closer;
	insist(!pthread_create(&closer, NULL, close_for_ever, NULL));
	for (int i = 0; i < 50; i++) {
		errno = EDOM;
		pid_t child = fork();
		if (!child)
			_exit(errno != EDOM || close(STDIN_FILENO));
		await(child);
	}
	testify(__func__, 1);
}

static UNTRACED void *close_stream(void *stream)
{
	insist(!fclose(stream));
	return NULL;
}

/* The child is what makes room for the stream's last bytes. */
static TRACED void fork_amid_a_blocked_close(void)
{
	static char text[4096 + 1];
	int ends[2];
	pthread_t closer;
	insist(!pipe(ends) && fcntl(ends[1], F_SETPIPE_SZ, 4096) > 0);
	for (int left = fcntl(ends[1], F_GETPIPE_SZ); left > 0; left -= 4096)
		insist(write(ends[1], text, 4096) == 4096);
	FILE *stream = fdopen(ends[1], "w");
	insist(fputc('x', stream) == 'x' && !pthread_create(&closer, NULL, close_stream, stream));
	usleep(100000);
	pid_t child = fork();
	if (!child)
		_exit(read(ends[0], text, sizeof(text)) <= 0);
	await(child);
	pthread_join(closer, NULL);
	testify(__func__, 1);
}

/* Closes every descriptor once a plugin has brought the first instrumented code. */
static TRACED void close_all_after_a_load(void)
{
	void (*entry)(void) = dlsym(dlopen(arguments[2], RTLD_NOW), "entry");
	int kept = 0;
	for (int fd = 3; fd < 512; fd++)
		kept += close(fd) != 0 && fcntl(fd, F_GETFD) >= 0;
	entry();
	testify(__func__, kept);
}

static TRACED void sandbox(void)
{
	for (int fd = 3; fd < 1024; fd++)
		close(fd);
	leaves(number_argument());
	insist(geteuid() != 0 || setuid(NOBODY) == 0);
	pid_t child = fork();
	if (!child) {
		in_fork();
		exit(0);
	}
	await(child);
}

static TRACED void fork_at_the_limit(void)
{
	leaf();
	insist(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ number_argument(), number_argument() }) ==
	       0);
	while (dup(STDOUT_FILENO) >= 0)
		continue;
	pid_t child = fork();
	if (!child) {
		in_fork();
		exit(0);
	}
	await(child);
}

static TRACED void child_exits(void)
{
	int status;
	if (!fork()) {
		in_fork();
		_exit(3);
	}
	insist(wait(&status) > 0 && WEXITSTATUS(status) == 3);
}

static TRACED void quit(void)
{
	pthread_exit(NULL);
}

static TRACED void *quitter(void *unused)
{
	quit();
	return unused;
}

static TRACED void hang(pthread_barrier_t *started)
{
	pthread_barrier_wait(started);
	pause();
}

static TRACED void *victim(void *started)
{
	hang(started);
	return NULL;
}

static TRACED void in_destructor(void *unused)
{
	__asm__ volatile("" : : "r"(unused));
}

static TRACED void on_alarm(int number)
{
	in_destructor(&number);
	exit(0); // NOLINT(bugprone-signal-handler): as many programs do
}

/* The signal most likely finds the thread in a hook. */
static TRACED void exit_in_handler(void)
{
	signal(SIGALRM, on_alarm);
	ualarm(2000, 0);
	for (;;)
		leaf();
}

static TRACED void on_fatal_alarm(int number)
{
	leaves(100);
	(void)number;
	raise(SIGKILL);
}

static TRACED void crash_in_handler(void)
{
	signal(SIGALRM, on_fatal_alarm);
	leaf();
	ualarm(2000, 0);
	for (;;)
		in_destructor(NULL);
}

static TRACED void *survivor(void *unused)
{
	pthread_key_t key;
	pthread_key_create(&key, in_destructor);
	pthread_setspecific(key, &key);
	usleep(100000);
	leaves(100);
	return unused;
}

static TRACED void thread_ends(void)
{
	pthread_t thread;
	pthread_barrier_t started;
	pthread_barrier_init(&started, NULL, 2);
	pthread_create(&thread, NULL, quitter, NULL);
	pthread_join(thread, NULL);
	pthread_create(&thread, NULL, victim, &started);
	pthread_barrier_wait(&started);
	pthread_cancel(thread);
	pthread_join(thread, NULL);
	pthread_create(&thread, NULL, survivor, NULL);
	pthread_exit(NULL);
}

static TRACED void *brief(void *unused)
{
	prctl(PR_SET_NAME, "brief");
	leaves(3);
	return unused;
}

static UNTRACED void run_brief_thread(void)
{
	pthread_t thread;
	insist(!pthread_create(&thread, NULL, brief, NULL) && !pthread_join(thread, NULL));
}

static TRACED void many_threads(void)
{
	for (long i = number_argument(); i--;)
		run_brief_thread();
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	printf("{\"function\": \"brief\", \"peak_kib\": %ld}\n", usage.ru_maxrss);
}

/* For a PID namespace of its own. */
static TRACED void reused_ids(void)
{
	for (int i = 0; i < 5; i++) {
		FILE *last_id = fopen("/proc/sys/kernel/ns_last_pid", "w");
		insist(last_id && fputs("99", last_id) >= 0 && fclose(last_id) == 0);
		run_brief_thread();
		usleep(20000);
	}
}

static TRACED void nap(void)
{
	usleep(300000);
}

static TRACED void spin(void)
{
	for (struct timespec used = { 0 }; used.tv_nsec < 200000000;)
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
}

/* Each library is found through this program's run path. */
static TRACED void plugins(void)
{
	for (char **name = arguments + 2; *name; name++) {
		void *library = dlopen(*name, RTLD_NOW);
		insist(library != NULL);
		void (*entry)(void) = dlsym(library, "entry");
		entry();
		printf("%p\n", entry);
		dlclose(library);
	}
}

static TRACED void doom(void)
{
	if (strcmp(arguments[2], "segv") == 0)
		*(volatile int *)8 = 0;
	if (strcmp(arguments[2], "abort") == 0)
		abort();
	if (strcmp(arguments[2], "kill") == 0)
		raise(SIGKILL);
	_exit(7);
}

static TRACED void die(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	leaves(5000);
	doom();
}

/* Makes so many calls for each line that it reads. */
static TRACED void bursts(void)
{
	puts("ready");
	for (char line[32]; fflush(stdout) == 0 && fgets(line, sizeof(line), stdin);) {
		leaves(strtol(line, NULL, 10));
		puts("done");
	}
}

static UNTRACED void exec_with_one_less(void)
{
	char next[32];
	snprintf(next, sizeof(next), "%ld", number_argument() - 1);
	execl("/proc/self/exe", arguments[0], arguments[1], next, NULL);
	insist(0);
}

/* Replaces itself so many times, after a fork whose child holds its descriptors a little longer. */
static UNTRACED void exec_chain(void)
{
	long left = number_argument();
	leaves(50);
	usleep(left % 4 * 200);
	leaves(50);
	if (!left)
		return;
	if (left % 2 && syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
		usleep(5000);
		syscall(SYS_exit, 0);
	}
	exec_with_one_less();
}

static sem_t waiters;

static TRACED void *wait_for_ever(void *unused)
{
	sem_post(&waiters);
	pause();
	return unused;
}

static UNTRACED void *start_waiters(void *unused)
{
	pthread_t thread;
	for (int i = 0; i < 300; i++)
		pthread_create(&thread, NULL, wait_for_ever, NULL);
	return unused;
}

/* Replaces itself so many times while it starts threads. Each program begins with a call. */
static UNTRACED void exec_amid_threads(void)
{
	leaf();
	if (!number_argument())
		return;
	pthread_t thread;
	insist(!sem_init(&waiters, 0, 0) && !pthread_create(&thread, NULL, start_waiters, NULL) &&
	       !sem_wait(&waiters));
	usleep(1500);
	exec_with_one_less();
}

RUN_SCENARIO(SCENARIO(family), SCENARIO(in_exec), SCENARIO(in_spawn), SCENARIO(raw_fork),
	     SCENARIO(sandbox), SCENARIO(fork_at_the_limit), SCENARIO(thread_ends),
	     SCENARIO(many_threads), SCENARIO(reused_ids), SCENARIO(nap), SCENARIO(spin),
	     SCENARIO(plugins), SCENARIO(die), SCENARIO(bursts), SCENARIO(exit_in_handler),
	     SCENARIO(child_exits), SCENARIO(start_bare), SCENARIO(crash_in_handler),
	     SCENARIO(exec_chain), SCENARIO(exec_amid_threads), SCENARIO(raw_fork_amid_locks),
	     SCENARIO(fork_amid_closes), SCENARIO(fork_amid_a_blocked_close),
	     SCENARIO(close_all_after_a_load))
