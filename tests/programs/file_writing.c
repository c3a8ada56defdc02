/* What a program does while it writes a QPROF_FILE or a PROFDIR. Each argument is one step. */
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "awkward.h"

#define NOBODY 65534
#define LENGTH(array) (sizeof(array) / sizeof(*(array)))

static TRACED void early(void)
{
	__asm__ volatile("");
}

static TRACED void late(void)
{
	__asm__ volatile("");
}

static TRACED void busy(void)
{
	__asm__ volatile("");
}

static UNTRACED void repeat(void (*function)(void), const char *count)
{
	for (long left = strtol(count, NULL, 10); left--;)
		function();
}

static UNTRACED void wait_for_a_line(void)
{
	char byte;
	insist(write(STDOUT_FILENO, "waiting\n", 8) == 8 && read(STDIN_FILENO, &byte, 1) >= 0);
}

static atomic_int has_called;

static UNTRACED void *call_and_sleep(void *count)
{
	repeat(busy, count);
	has_called = 1;
	pause();
	return NULL;
}

static UNTRACED void *call_for_ever(void *unused)
{
	for (;; has_called = 1)
		busy();
	return unused;
}

static UNTRACED void start_thread(void *(*function)(void *), const char *argument)
{
	pthread_t thread;
	has_called = 0;
	insist(pthread_create(&thread, NULL, function, (void *)argument) == 0);
	while (!has_called)
		usleep(1000);
}

/* It kills on any call that neither a thread library nor the steps below make. */
static UNTRACED void install_filter(void)
{
	static const int allowed[] = { SYS_read,           SYS_write,          SYS_exit_group,
				       SYS_mmap,           SYS_munmap,         SYS_mprotect,
				       SYS_madvise,        SYS_futex,          SYS_getpid,
				       SYS_gettid,         SYS_close,          SYS_clone,
				       SYS_wait4,          SYS_rt_sigprocmask, SYS_clock_gettime,
				       SYS_set_robust_list };
	struct sock_filter code[2 * LENGTH(allowed) + 2] = { BPF_STMT(
		BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)) };
	struct sock_filter *at = code + 1;
	for (size_t i = 0; i < LENGTH(allowed); i++) {
		*at++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, allowed[i], 0, 1);
		*at++ = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
	}
	*at = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS);
	insist(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
		       &(struct sock_fprog){ LENGTH(code), code }) == 0);
}

/* The children take the steps that follow, all at once. */
static UNTRACED void fork_and_wait(const char *count)
{
	for (long left = strtol(count, NULL, 10); left--;)
		if (fork() == 0)
			return;
	for (int status; wait(&status) > 0;)
		insist(status == 0);
	exit(0);
}

static UNTRACED void take_step(const char *step, const char *value, char **rest)
{
	if (strcmp(step, "early") == 0)
		repeat(early, value);
	else if (strcmp(step, "late") == 0)
		repeat(late, value);
	else if (strcmp(step, "wait") == 0)
		wait_for_a_line();
	else if (strcmp(step, "sleep") == 0)
		usleep(1000 * strtol(value, NULL, 10));
	else if (strcmp(step, "sleeper") == 0)
		start_thread(call_and_sleep, value);
	else if (strcmp(step, "spinner") == 0)
		start_thread(call_for_ever, value);
	else if (strcmp(step, "fork") == 0)
		fork_and_wait(value);
	else if (strcmp(step, "filter") == 0)
		install_filter();
	else if (strcmp(step, "chdir") == 0)
		insist(chdir(value) == 0);
	else if (strcmp(step, "chroot") == 0)
		insist(chroot(value) == 0 && chdir("/") == 0);
	else if (strcmp(step, "setuid") == 0)
		insist(setuid(NOBODY) == 0);
	else if (strcmp(step, "close") == 0)
		closefrom(3);
	else if (strcmp(step, "exec") == 0)
		execv(*value ? value : "/proc/self/exe", rest);
	else if (strcmp(step, "quick_exit") == 0)
		quick_exit(0);
	else
		insist(strcmp(step, "kill") == 0 && raise(SIGKILL) == 0);
}

UNTRACED int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		char *value = strchrnul(argv[i], '=');
		if (*value)
			*value++ = '\0';
		take_step(argv[i], value, argv + i);
	}
	return 0;
}
