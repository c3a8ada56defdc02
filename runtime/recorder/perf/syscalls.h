/* Names the system calls that the kernel reports by number. */
#pragma once
#include "runtime/recorder/perf/batch.h"
#include "runtime/recorder/perf/rings.h"

/* "syscall_NUMBER" for one that is newer than the headers that qprof was built with. */
const char *qp_syscall_name(int64_t number);
/* Adds a QP_ENTRY_SYSCALL_ENTER. Of the arguments, only a futex's are written. */
void qp_syscall_add_entry(struct qp_batch *batch, const struct qp_perf_record *record, pid_t tid,
			  int64_t number, const uint64_t arguments[3]);
