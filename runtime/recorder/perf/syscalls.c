#include "runtime/recorder/perf/syscalls.h"

#include <glib.h>
#include <sys/syscall.h>

#include "common/futex.h"
#include "common/kernel_events.h"

#define NUMBERED 1024
#define NAME(call) [SYS_##call] = #call,

static const char *const names[] = { QP_FOR_EACH_WAITING_SYSCALL(NAME)
					     QP_FOR_EACH_BRIEF_SYSCALL(NAME) };

const char *qp_syscall_name(int64_t number)
{
	if (number >= 0 && number < (int64_t)G_N_ELEMENTS(names) && names[number])
		return names[number];
	static char numbered[NUMBERED][sizeof("syscall_1000")];
	if (number < 0 || number >= NUMBERED)
		return "syscall";
	if (!numbered[number][0])
		g_snprintf(numbered[number], sizeof(numbered[0]), "syscall_%d", (int)number);
	return numbered[number];
}

void qp_syscall_add_entry(struct qp_batch *batch, const struct qp_perf_record *record, pid_t tid,
			  int64_t number, const uint64_t arguments[3])
{
	if (number != SYS_futex) {
		QP_BATCH_ADD(batch, record, QP_ENTRY_SYSCALL_ENTER, qp_syscall_name(number), tid);
		return;
	}
	uint32_t operation = arguments[1], value = arguments[2];
	QP_BATCH_ADD(batch, record, QP_ENTRY_SYSCALL_ENTER,
		     qp_futex_waits_for_lock(operation, value) ? QP_SYSCALL_FUTEX_LOCK : "futex", tid,
		     arguments[0], operation, value);
}
