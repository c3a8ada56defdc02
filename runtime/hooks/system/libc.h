/*
 * The few functions of libc that hooks need, taken from libc itself. A call by name could reach
 * the program's own version, which may be instrumented, or give a shifted time.
 */
#pragma once
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <time.h>

struct qp_libc {
	__typeof__(clock_gettime) *clock_gettime;
	__typeof__(dl_iterate_phdr) *dl_iterate_phdr; /* only where the program calls the loader */
	__typeof__(sched_getcpu) *sched_getcpu;
	__typeof__(pthread_setspecific) *pthread_setspecific;
	__typeof__(pthread_setcanceltype) *pthread_setcanceltype; /* only in LTTng-UST's threads */
	__typeof__(strerrordesc_np) *strerrordesc_np;
	const void *swapcontext;
};

/* The first call is part of start-up. */
const struct qp_libc *qp_libc(void);
/* For an error's number, negated as qp_syscall() gives it. */
const char *qp_error_text(int error);
