#include "runtime/recorder/commands/attach_target.h"

#include <stdlib.h>

#include "common/containers.h"
#include "runtime/recorder/collector/process_memory.h"
#include "runtime/recorder/commands/listing.h"
#include "runtime/recorder/methods.h"
#include "runtime/recorder/process_set.h"
#include "runtime/recorder/processes.h"

static bool ask(const GPtrArray *matches, pid_t *pid, GError **error)
{
	char answer[32];
	for (;;) {
		fputs("Which PID? ", stderr);
		if (!fgets(answer, sizeof(answer), stdin) || !*g_strstrip(answer))
			return qp_fail(error, "no process was chosen.");
		*pid = (pid_t)strtol(answer, NULL, 10);
		QP_FOR_EACH(struct qp_listed_process, process, matches)
			if (process->pid == *pid)
				return true;
	}
}

static GPtrArray *select_named(const GPtrArray *processes, const char *name, bool only_with_hooks)
{
	GPtrArray *matches = g_ptr_array_new();
	QP_FOR_EACH(struct qp_listed_process, process, processes)
		if ((g_str_equal(process->name, name) || g_str_equal(process->program, name)) &&
		    (process->hooks != QP_HOOKS_ABSENT || !only_with_hooks))
			g_ptr_array_add(matches, process);
	return matches;
}

/* A server's workers have its name, and --children takes them with it. */
static void remove_children(GPtrArray *matches)
{
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	QP_FOR_EACH(struct qp_listed_process, process, matches)
		g_array_append_val(pids, process->pid);
	for (guint i = matches->len; i--;)
		if (qp_pids_hold(pids,
				 (pid_t)qp_process_status(g_array_index(pids, pid_t, i), "PPid")))
			g_ptr_array_remove_index(matches, i);
}

static bool needs_own_hooks(const struct qp_options *options)
{
	return qp_methods_need_hooks(options) && !options->children;
}

static bool find_by_name(const char *text, const struct qp_options *options, bool may_ask,
			 pid_t *pid, GError **error)
{
	g_autofree char *name = g_path_get_basename(text);
	g_autoptr(GPtrArray) processes = qp_listing_create(false);
	g_autoptr(GPtrArray) named = select_named(processes, name, false);
	g_autoptr(GPtrArray) matches = select_named(processes, name, needs_own_hooks(options));
	if (options->children)
		remove_children(matches);
	if (named->len == 0)
		return qp_fail(
			error,
			"no process that you may profile is named '%s'. `qprof ps` lists them.",
			text);
	if (matches->len <= 1) {
		/* One without the library is refused next, with the reason. */
		const struct qp_listed_process *only = (matches->len ? matches : named)->pdata[0];
		*pid = only->pid;
		return true;
	}
	qp_listing_print(matches, stderr);
	return may_ask ? ask(matches, pid, error)
		       : qp_fail(error, "%u processes are named '%s'. Give the PID of one.",
				 matches->len, text);
}

static bool check_hooks(pid_t pid, GError **error)
{
	switch (qp_hooks_state_of(pid)) {
	case QP_HOOKS_ABSENT:
		return qp_fail(error,
			       "process %d has not loaded libqprof.so. Build it with "
			       "'qprof cc', or with -finstrument-functions "
			       "and link it with -lqprof, or attach with --sample or --probe.",
			       pid);
	case QP_HOOKS_RECORDED:
		return qp_fail(
			error,
			"process %d is already being recorded: another qprof is attached to it. "
			"End that recording first.",
			pid);
	case QP_HOOKS_NO_ACCESS:
		return qp_process_memory_check(pid, error);
	default:
		return true;
	}
}

static bool check(pid_t pid, bool needs_hooks, GError **error)
{
	if (!qp_process_is_alive(pid))
		return qp_fail(
			error,
			"there is no process %d. `qprof ps` lists those that can be profiled.",
			pid);
	long leader = qp_process_status(pid, "Tgid");
	if (leader != pid)
		return qp_fail(error, "%d is a thread. Attach to its process: qprof attach %ld",
			       pid, leader);
	if (!qp_listing_may_profile(pid))
		return qp_fail(
			error,
			"permission denied: process %d belongs to another user. Attach as its "
			"owner, or as root.",
			pid);
	if (needs_hooks && !check_hooks(pid, error))
		return false;
	long debugger = qp_process_status(qp_process_live_thread(pid), "TracerPid");
	if (debugger > 0)
		qp_warn("process %d is under a debugger (process %ld), which makes its times "
			"meaningless.",
			pid, debugger);
	return true;
}

static bool add_named(const char *text, const struct qp_options *options, bool may_ask,
		      GArray *named, GError **error)
{
	guint64 number;
	pid_t pid = 0;
	if (g_ascii_string_to_unsigned(text, 10, 0, INT32_MAX, &number, NULL))
		pid = (pid_t)number;
	else if (!find_by_name(text, options, may_ask, &pid, error))
		return false;
	if (!qp_pids_hold(named, pid))
		g_array_append_val(named, pid);
	return check(pid, needs_own_hooks(options), error);
}

/* A family may be led by a shell or a supervisor, which has no hooks or is another user's. */
static bool find_first(const GArray *pids, bool needs_hooks, pid_t *first, GError **error)
{
	pid_t refused = 0; /* the first that has the library, whose refusal says most */
	QP_FOR_EACH_VALUE(const pid_t, pid, pids) {
		*first = *pid;
		if (qp_listing_may_profile(*pid) && (!needs_hooks || check_hooks(*pid, NULL)))
			return true;
		if (!refused && qp_hooks_state_of(*pid) != QP_HOOKS_ABSENT)
			refused = *pid;
	}
	*first = refused ? refused : g_array_index(pids, pid_t, 0);
	return check(*first, needs_hooks, error);
}

bool qp_attach_targets_find(const struct qp_options *options, bool may_ask, GArray *named,
			    pid_t *first, GError **error)
{
	for (char **text = options->processes; *text; text++)
		if (!add_named(*text, options, may_ask, named, error))
			return false;
	g_autoptr(GArray) pids = options->cgroup ? qp_list_cgroup(options->cgroup, error)
						 : qp_process_set_list(options, named);
	if (pids && !pids->len)
		return qp_fail(error, "the cgroup '%s' has no process. Start the service first.",
			       options->cgroup);
	return pids && find_first(pids, qp_methods_need_hooks(options), first, error);
}
