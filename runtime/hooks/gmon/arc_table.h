/* Counts calls and samples CPU time, for PROFDIR and QCONN_PROFILER. */
#pragma once
#include <stdbool.h>

#include "runtime/hooks/gmon/segments.h"

/* mcount.c has these numbers in its assembly. */
enum qp_counting {
	QP_COUNTING_OFF = 0,
	QP_COUNTING_UNDECIDED = 1,
	QP_COUNTING_ON = 2,
};

extern uint8_t qp_counting __attribute__((visibility("hidden")));

/* Reads the variables, unless that was done or cannot be yet. */
void qp_counts_decide(void);

/* For the entry hook while qp_counting is not off, and for mcount() while it is on. */
void qp_counts_enter(void *function, void *call_site);
void qp_counts_mcount(uintptr_t call_site, uintptr_t function);
void qp_counts_listen(void);

/* Before and after a dlclose(): ties the addresses so far to their binaries. */
void qp_counts_pin(void);
/* Once it is known which of those are gone. */
void qp_counts_retire(void);
/* Writes PROFDIR's file, if there is to be one. */
void qp_counts_save(void);
/* The same, and holds the timer. */
void qp_counts_before_exec(void);
void qp_counts_after_failed_exec(void);
/* Writes the file now, and keeps it open for the exit. */
void qp_counts_before_losing_access(void);
/* Writes the file for the last time, holds every timer, and says so. */
void qp_counts_before_sandbox(void);
void qp_counts_after_failed_sandbox(void);
