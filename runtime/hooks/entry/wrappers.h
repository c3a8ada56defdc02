/* The functions of libc that this library stands in for, to learn of what no hook sees. */
#pragma once

enum qp_wrapped {
	QP_WRAPPED_LONGJMP,
	QP_WRAPPED_BARE_LONGJMP,
	QP_WRAPPED_SIGLONGJMP,
	QP_WRAPPED_LONGJMP_CHK,
	QP_WRAPPED_SIGALTSTACK,
	QP_WRAPPED_MAKECONTEXT,
	QP_WRAPPED_SETCONTEXT,
	QP_WRAPPED_SWAPCONTEXT,
	QP_WRAPPED_DLCLOSE,
	QP_WRAPPED_DLOPEN,
	QP_WRAPPED_DLMOPEN,
	QP_WRAPPED_DLSYM,
	QP_WRAPPED_DLVSYM,
	QP_WRAPPED_EXECVE,
	QP_WRAPPED_EXECVPE,
	QP_WRAPPED_FEXECVE,
	QP_WRAPPED_EXECVEAT,
	QP_WRAPPED_POSIX_SPAWN,
	QP_WRAPPED_POSIX_SPAWNP,
	QP_WRAPPED_SYSTEM,
	QP_WRAPPED_POPEN,
	QP_WRAPPED_PTHREAD_CREATE,
	QP_WRAPPED_PRCTL,
	QP_WRAPPED_SYSCALL,
	QP_WRAPPED_SETNS,
	QP_WRAPPED_SETUID,
	QP_WRAPPED_SETEUID,
	QP_WRAPPED_SETREUID,
	QP_WRAPPED_SETRESUID,
	QP_WRAPPED_CHROOT,
	QP_WRAPPED_COUNT,
};

/* Looks them all up at start-up, while no other thread changes the loader's list. */
void qp_wrappers_init(void);
void *qp_wrapped(enum qp_wrapped which);

/* The real function, with the type of `function`. */
#define QP_REAL(function, which) ((__typeof__(&(function)))qp_wrapped(which))
