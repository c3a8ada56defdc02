/* How counting starts, forks and ends. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "runtime/hooks/gmon/arc_table.h"
#include "runtime/hooks/gmon/save.h"
#include "runtime/hooks/system/inherited_sandbox.h"
#include "runtime/hooks/system/link_maps.h"
#include "runtime/hooks/system/system.h"
#include "runtime/hooks/timer/timer.h"
#include "tracepoints/packed/blocks.h"

static bool has_folder, is_shared;

static bool create_table(void)
{
	bool has_hooks = qp_counts && qp_counts->has_hooks;
	bool is_made = is_shared && qp_segments_create(true);
	if (is_shared && !is_made)
		QP_SAY("ignoring QCONN_PROFILER: cannot make 65 MiB of shared memory; "
		       "raise `ulimit -f` and `ulimit -v`");
	if (!is_made && has_folder && !(is_made = qp_segments_create(false)))
		QP_SAY("ignoring PROFDIR: there is no memory for the counts; raise `ulimit -v`");
	if (!is_made)
		return false;
	qp_counts->version = QP_COUNTS_VERSION;
	qp_counts->pid = (int32_t)qp_syscall(SYS_getpid);
	qp_counts->start_ns = qp_time_ns(CLOCK_MONOTONIC);
	qp_counts->has_hooks = has_hooks;
	QP_STORE(qp_counts->magic, QP_COUNTS_MAGIC);
	return true;
}

static void after_fork_in_child(void)
{
	if (qp_counting != QP_COUNTING_ON)
		return;
	uint64_t mask = qp_signals_block();
	qp_save_forget_parent();
	if (!create_table())
		qp_counting = QP_COUNTING_OFF;
	qp_signals_restore(mask);
}

void qp_counts_before_exec(void)
{
	qp_timer_set_held(true);
	qp_counts_save();
}

void qp_counts_after_failed_exec(void)
{
	qp_timer_set_held(false);
}

void qp_counts_before_sandbox(void)
{
	qp_timer_hold_all(true);
	qp_segments_before_sandbox();
	if (qp_save_before_sandbox())
		QP_SAY("the program installs a seccomp filter, so PROFDIR's file was written now "
		       "and lacks all later calls; record those with QPROF_FILE or `qprof record`");
	else if (qp_timer_is_running())
		QP_SAY("the program installs a seccomp filter, so its CPU time is sampled no "
		       "further");
}

void qp_counts_after_failed_sandbox(void)
{
	qp_timer_hold_all(qp_is_sandboxed());
}

static void at_exit(int status, void *unused)
{
	(void)status;
	(void)unused;
	qp_counts_save();
}

void qp_counts_decide(void)
{
	static bool is_deciding;
	if (!environ || !QP_SWAP_IF(is_deciding, false, true))
		return;
	int saved_errno = errno;
	bool is_confined = !getauxval(AT_SECURE) && qp_sandbox_is_inherited();
	const char *profdir = secure_getenv("PROFDIR");
	const char *device = secure_getenv("QCONN_PROFILER");
	has_folder = !is_confined && profdir && *profdir &&
		     qp_save_prepare(profdir, getauxval(AT_ENTRY));
	if (has_folder && qp_link_maps_have_instrumented_code())
		qp_save_expect_calls();
	is_shared = device && *device;
	bool is_on = !is_confined && create_table();
	if (is_on) {
		pthread_atfork(NULL, NULL, after_fork_in_child);
		qp_counts_listen();
		/* Registered before the loader's, so it runs after every destructor. */
		on_exit(at_exit, NULL);
		at_quick_exit(qp_counts_save);
	}
	QP_STORE(qp_counting, is_on ? QP_COUNTING_ON : QP_COUNTING_OFF);
	errno = saved_errno;
}

__attribute__((constructor)) static void at_load(void)
{
	qp_counts_decide();
	if (!environ)
		qp_counting = QP_COUNTING_OFF;
}
