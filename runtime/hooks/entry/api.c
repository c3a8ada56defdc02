/* The functions of qprof.h. */
#include "runtime/hooks/qprof.h"

#include <errno.h>
#include <string.h>

#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/entry/lifetime.h"
#include "runtime/hooks/entry/pause.h"
#include "runtime/hooks/names/labels.h"

static void act_on_label(enum qp_action_kind kind, const char *name, double value, uintptr_t sp)
{
	if (!qp_process_is_active())
		return;
	int saved_errno = errno;
	uintptr_t label = qp_labels_intern(name);
	errno = saved_errno;
	if (label)
		qp_thread_act(&(struct qp_action){ kind, label, sp, .value = value });
}

QP_EXPORT void qprof_block_begin(const char *name)
{
	act_on_label(QP_ACTION_ENTER, name, 0, QP_CALLER_SP());
}

QP_EXPORT void qprof_block_end(void)
{
	if (qp_process_is_active())
		qp_thread_act(&(struct qp_action){ QP_ACTION_END_BLOCK, .sp = QP_CALLER_SP() });
}

QP_EXPORT void qprof_mark(const char *name)
{
	act_on_label(QP_ACTION_MARK, name, 0, QP_CALLER_SP());
}

QP_EXPORT void qprof_counter(const char *name, double value)
{
	act_on_label(QP_ACTION_COUNTER, name, value, QP_CALLER_SP());
}

/* The name is kept even while the process is idle, for a recorder that attaches later. */
QP_EXPORT void qprof_thread_name(const char *name)
{
	memset(qp_own_name, 0, sizeof(qp_own_name));
	if (name)
		memcpy(qp_own_name, name, strnlen(name, sizeof(qp_own_name) - 1));
	qp_thread_flush();
}

QP_EXPORT void qprof_start(void)
{
	qp_pause_set(false);
}

QP_EXPORT void qprof_stop(void)
{
	qp_thread_flush();
	qp_pause_set(true);
	qp_thread_catch_up();
}
