#include "runtime/hooks/process/process.h"

#include <sys/mman.h>

#include "runtime/hooks/system/link_maps.h"

struct qp_process qp_process;
_Alignas(QP_MAX_PAGE_SIZE) union qp_gate_page qp_gate_page;

bool qp_process_has_instrumented_code(void)
{
	return QP_LOAD(qp_process.has_sites) || qp_link_maps_have_instrumented_code();
}

bool qp_process_is_own(void)
{
	return qp_gate_page.gate && qp_syscall(SYS_getpid) == qp_process.origin.pid;
}

void qp_process_announce(void)
{
	if (qp_process_gate())
		qp_control_announce(qp_process.control);
}

void qp_process_note(enum qp_packed_note note)
{
	if (qp_gate_page.gate)
		qp_control_note(qp_process.control, note);
}

void qp_process_keep_from_children(void *memory, size_t size)
{
	qp_syscall(SYS_madvise, memory, size, MADV_DONTDUMP);
	if (qp_process.forks_forget)
		qp_syscall(SYS_madvise, memory, size, MADV_DONTFORK);
}

int64_t qp_process_clock_offset_ns(void)
{
	const struct qp_control *control = qp_process.control;
	return QP_LOAD(control->session) ? control->invitation.clock_offset_ns : 0;
}

uint64_t qp_process_now_ns(void)
{
	return qp_time_ns(CLOCK_MONOTONIC) + (uint64_t)qp_process_clock_offset_ns();
}
