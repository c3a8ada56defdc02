/* Programs that confine themselves with seccomp, and then go on working. */
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "awkward.h"

#define CALLS 300000
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

/* What a program with threads needs, and what one needs to start another. */
static const long for_threads[] = {
	SYS_brk,          SYS_getrandom,      SYS_clock_gettime,
	SYS_clone,        SYS_clone3,         SYS_close,
	SYS_exit,         SYS_exit_group,     SYS_futex,
	SYS_getpid,       SYS_gettid,         SYS_madvise,
	SYS_mmap,         SYS_mprotect,       SYS_munmap,
	SYS_rseq,         SYS_wait4,          SYS_write,
	SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_set_robust_list,
};
static const long for_exec[] = {
	SYS_execve,     SYS_openat,     SYS_read,      SYS_pread64,
	SYS_newfstatat, SYS_fstat,      SYS_prlimit64, SYS_set_tid_address,
	SYS_faccessat,  SYS_readlinkat, SYS_getcwd,
#ifdef SYS_arch_prctl
	SYS_arch_prctl, SYS_access,     SYS_readlink,
#endif
};

static struct sock_filter steps[128] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0) };
static struct sock_fprog filter = { 1, steps };

static UNTRACED void add_rules(const long *calls, size_t count, unsigned action)
{
	for (size_t i = 0; i < count; i++) {
		steps[filter.len++] =
			(struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, calls[i], 0, 1);
		steps[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, action);
	}
}

static UNTRACED void install(unsigned otherwise)
{
	steps[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, otherwise);
	insist(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	if (strcmp(arguments[2], "prctl") == 0)
		insist(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
	else
		insist(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
				&filter));
}

static UNTRACED void allow_only_threads(void)
{
	add_rules(for_threads, COUNT(for_threads), SECCOMP_RET_ALLOW);
	install(SECCOMP_RET_KILL_PROCESS);
}

static TRACED void leaf(void)
{
	__asm__ volatile("");
}

static TRACED void *work(void *unused)
{
	for (int i = 0; i < CALLS; i++)
		leaf();
	return unused;
}

static UNTRACED void await(pid_t child)
{
	int status;
	insist(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static TRACED void threads(void)
{
	pthread_t thread;
	allow_only_threads();
	insist(!pthread_create(&thread, NULL, work, NULL));
	work(NULL);
	insist(!pthread_join(thread, NULL));
}

/* It stays until its standard input ends. */
static TRACED void waits(void)
{
	char byte;
	add_rules((const long[]){ SYS_read }, 1, SECCOMP_RET_ALLOW);
	allow_only_threads();
	insist(write(STDOUT_FILENO, "confined\n", 9) == 9);
	insist(read(STDIN_FILENO, &byte, 1) == 0);
}

/* As after a chroot(), no library can be loaded. */
static TRACED void without_files(void)
{
	insist(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, 0 }));
	waits();
}

static TRACED void forks(void)
{
	allow_only_threads();
	pid_t child = fork();
	work(NULL);
	if (!child)
		exit(0);
	await(child);
}

static TRACED void plain(void)
{
	work(NULL);
}

static UNTRACED void start_programs(void)
{
	pid_t child;
	char *command[] = { arguments[0], "plain", NULL };
	insist(!posix_spawn(&child, command[0], NULL, NULL, command, environ));
	await(child);
	/* The environment that main() was given follows its arguments. */
	execve(command[0], command, arguments + 4);
	insist(0);
}

static TRACED void strict_launcher(void)
{
	add_rules(for_exec, COUNT(for_exec), SECCOMP_RET_ALLOW);
	allow_only_threads();
	start_programs();
}

static TRACED void lenient_launcher(void)
{
	add_rules((const long[]){ SYS_ptrace }, 1, SECCOMP_RET_KILL_PROCESS);
	install(SECCOMP_RET_ALLOW);
	start_programs();
}

/* This mode forbids even the cycle counter, and ending more than the calling thread. */
static TRACED void strict_mode(void)
{
	leaf();
	insist(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
	work(NULL);
	syscall(SYS_exit, 0);
}

RUN_SCENARIO(SCENARIO(threads), SCENARIO(waits), SCENARIO(forks), SCENARIO(plain),
	     SCENARIO(strict_launcher), SCENARIO(lenient_launcher), SCENARIO(strict_mode),
	     SCENARIO(without_files))
