#include "runtime/recorder/perf/syscalls.h"

#include <glib.h>
#include <sys/syscall.h>

#define NUMBERED 1024
#define NAME(call) [SYS_##call] = #call,

/* The build lists every call that the C library's headers know. */
static const char *const names[] = {
#include "syscall_names.h"
};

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
	if (number == SYS_futex)
		QP_BATCH_ADD(batch, record, QP_ENTRY_SYSCALL_ENTER, qp_syscall_name(number), tid,
			     arguments[0], (uint32_t)arguments[1], (uint32_t)arguments[2]);
	else
		QP_BATCH_ADD(batch, record, QP_ENTRY_SYSCALL_ENTER, qp_syscall_name(number), tid);
}
