#include "runtime/hooks/thread/thread.h"

#include <string.h>
#include <sys/prctl.h>

struct qp_thread qp_no_thread;
__thread struct qp_thread *qp_self __attribute__((tls_model("initial-exec"))) = &qp_no_thread;
__thread char qp_own_name[QP_THREAD_NAME_SIZE] __attribute__((tls_model("initial-exec")));
__thread struct qp_own_work qp_own_work __attribute__((tls_model("initial-exec")));

uint32_t qp_thread_flags(const struct qp_thread *thread)
{
	return (thread->is_self_source ? QP_BATCH_SELF_SOURCE : 0) |
	       (*qp_own_name ? QP_BATCH_OWN_NAME : 0);
}

/* Under a seccomp filter the kernel cannot be asked, and the last name stays. */
void qp_thread_update_name(struct qp_thread *thread)
{
	if (*qp_own_name)
		memcpy(thread->name, qp_own_name, QP_THREAD_NAME_SIZE);
	else
		qp_syscall(SYS_prctl, PR_GET_NAME, thread->name);
	if (!thread->chunk)
		return;
	memcpy(thread->chunk->header.name, thread->name, QP_THREAD_NAME_SIZE);
	thread->chunk->header.flags |= qp_thread_flags(thread);
}
