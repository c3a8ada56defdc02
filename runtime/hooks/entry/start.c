#include "runtime/hooks/entry/start.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/entry/rebind.h"
#include "runtime/hooks/entry/site_hooks.h"
#include "runtime/hooks/entry/stand_in.h"
#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/names/patching.h"
#include "runtime/hooks/names/patterns.h"
#include "runtime/hooks/process/file.h"
#include "runtime/hooks/process/shared.h"
#include "runtime/hooks/system/inherited_sandbox.h"

static enum qp_route own_route;
static bool is_starting, has_started, stays_idle, is_fork, libc_is_ready, paused_at_fork;
static bool owes_warning; /* the recorder did not take it in */

bool qp_process_has_started(void)
{
	return QP_LOAD(has_started) && !stays_idle;
}

void qp_process_start_late(void)
{
	libc_is_ready = true;
	qp_process_start();
}

bool qp_process_is_fork(void)
{
	return is_fork;
}

static void copy_settings(struct qp_settings *to, const struct qp_settings *from)
{
	memcpy(to, from, offsetof(struct qp_settings, include));
	/* Only the pages that hold text are touched. */
	memcpy(to->include, from->include, strnlen(from->include, QP_PATTERNS_SIZE - 1));
	memcpy(to->exclude, from->exclude, strnlen(from->exclude, QP_PATTERNS_SIZE - 1));
	memcpy(to->keep, from->keep, strnlen(from->keep, QP_PATTERNS_SIZE - 1));
	memcpy(to->slower_than, from->slower_than,
	       strnlen(from->slower_than, QP_PATTERNS_SIZE - 1));
}

/* What a new process takes over, from the environment or from the process that forked it. */
static struct inheritance {
	bool paused, has_calls;
	uint32_t session_count, notes;
	struct qp_invitation invitation;
	struct qp_settings settings;
} inheritance;

/* Under a seccomp filter a child cannot look, and keeps its parent's namespace. */
static void read_origin(void)
{
	struct stat pid_ns = { .st_ino = qp_process.origin.pid_ns };
	qp_syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &pid_ns);
	qp_process.origin = (struct qp_origin){ (int32_t)qp_syscall(SYS_getpid),
						.pid_ns = (uint32_t)pid_ns.st_ino };
}

void qp_process_warn_if_left_out(void)
{
	if (!owes_warning || !qp_process_has_instrumented_code())
		return;
	owes_warning = false;
	QP_SAY("warning: a process is not recorded, since the recorder did not answer in time; "
	       "start fewer at once, or give the recorder more of a CPU");
}

static void begin_life(void)
{
	read_origin();
	struct qp_control *control = qp_process.control = qp_shared_create();
	control->process.pid = qp_process.origin.pid;
	control->process.pid_ns = qp_process.origin.pid_ns;
	control->own_route = own_route;
	control->paused = inheritance.paused;
	control->has_calls = inheritance.has_calls;
	control->notes = inheritance.notes;
	control->session_count = inheritance.session_count;
	control->version = QP_ARENA_VERSION;
	if (inheritance.invitation.socket) {
		control->invitation = inheritance.invitation;
		copy_settings(&control->settings, &inheritance.settings);
		control->session = ++control->session_count;
		control->heartbeat_ns = qp_process_now_ns();
	}
	QP_STORE(control->magic, QP_ARENA_MAGIC);
	owes_warning = !qp_shared_join();
	qp_process_warn_if_left_out();
	if (control->session || own_route != QP_ROUTE_NONE)
		qp_control_announce(control);
	QP_STORE(qp_gate_page.gate, &control->gate);
}

/* The child can still read its parent's control block, which is never kept from it. */
static void begin_life_after_fork(void)
{
	const struct qp_control *parents = qp_process.control;
	inheritance = (struct inheritance){ paused_at_fork, parents->has_calls,
					    parents->session_count, .notes = parents->notes };
	if (QP_LOAD(parents->session)) {
		inheritance.invitation = parents->invitation;
		copy_settings(&inheritance.settings, &parents->settings);
	}
	is_fork = true;
	qp_syscalls_forget_parent();
	qp_time_read_namespace();
	qp_modules_forget_parent();
	qp_thread_forget_parent();
	qp_file_forget_parent();
	qp_patching_leave_parent();
	begin_life();
	qp_patching_after_fork();
}

/* By the time that the child looks, its parent may have called qprof_stop(). */
static void before_fork(void)
{
	paused_at_fork = qp_gate_page.gate && QP_LOAD(qp_process.control->paused);
	qp_patching_before_fork();
}

static void after_fork_in_child(void)
{
	is_starting = false;
	if (!qp_process_is_own())
		qp_gate_page.gate = NULL;
	qp_process_start();
}

static void begin_first_life(void)
{
	struct qp_environment *environment = &qp_process.environment;
	qp_environment_read(environment);
	qp_site_hooks_init(qp_process_start);
	if (!qp_modules_are_listed())
		qp_modules_update(0);
	qp_time_read_namespace();
	qp_process.clock = qp_clock_choose(environment->method);
	qp_threads_init();
	qp_process.forks_forget =
		qp_syscall(SYS_madvise, &qp_gate_page, sizeof(qp_gate_page), MADV_WIPEONFORK) == 0;
	pthread_atfork(before_fork, NULL, after_fork_in_child);

	if (environment->file && qp_file_prepare(environment->file))
		own_route = QP_ROUTE_FILE;
	else if (environment->kernel_trace)
		own_route = QP_ROUTE_EVENTS;

	qp_process.is_paused = environment->start_paused;
	inheritance.paused =
		qp_process.is_paused || environment->recording_flags & QP_RECORDING_SUSPENDED;
	inheritance.invitation = environment->invitation;
	copy_settings(&inheritance.settings, &environment->settings);
	inheritance.settings.flags = environment->recording_flags;
	begin_life();
	qp_modules_settle(qp_rebind_hooks);
	qp_patterns_request_verdicts(true);
	qp_patching_after_load();
	qp_stand_ins_init();
}

void qp_process_stay_idle(void)
{
	static struct qp_control unshared;
	static const uint32_t closed_gate;
	qp_process.control = &unshared;
	stays_idle = true;
	QP_STORE(qp_gate_page.gate, &closed_gate);
}

/*
 * A setuid program must not act on its caller's variables, nor be attached to by its caller. One
 * that starts under a strict enough seccomp filter would be killed for setting up.
 */
static bool may_start(void)
{
	return has_started ? !stays_idle : !getauxval(AT_SECURE) && !qp_sandbox_is_inherited();
}

bool qp_process_start(void)
{
	/* An instrumented function can run before this library's constructor, and before libc's. */
	if ((!libc_is_ready && !environ) || !QP_SWAP_IF(is_starting, false, true))
		return false;
	int saved_errno = errno;
	if (!qp_gate_page.gate) {
		uint64_t mask = qp_signals_block();
		if (!may_start())
			qp_process_stay_idle();
		else if (has_started)
			begin_life_after_fork();
		else
			begin_first_life();
		QP_STORE(has_started, true);
		qp_signals_restore(mask);
	}
	QP_STORE(is_starting, false);
	errno = saved_errno;
	return true;
}
