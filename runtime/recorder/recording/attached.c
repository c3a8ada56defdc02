/* The processes of an attach. The sources start on the first, and then follow the others. */
#include "common/containers.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/collector/process_memory.h"
#include "runtime/recorder/commands/listing.h"
#include "runtime/recorder/counts/count_importer.h"
#include "runtime/recorder/methods.h"
#include "runtime/recorder/process_set.h"
#include "runtime/recorder/processes.h"
#include "runtime/recorder/recording/journal.h"
#include "runtime/recorder/recording/recording.h"

#define CGROUP_PERIOD_NS (100 * QP_MS)

static bool attach_to_hooks(struct qp_recording *recording, pid_t pid, bool is_required,
			    GError **error)
{
	struct qp_source *counts =
		qp_counts_source_create(pid, qp_methods_need_hooks(recording->options));
	recording->has_counts |= counts != NULL;
	if (counts)
		g_ptr_array_add(recording->sources, counts);
	if (counts && recording->suspended)
		counts->ops->set_paused(counts, true);
	enum qp_hooks_state state = qp_hooks_state_of(pid);
	bool uses_hooks = is_required || qp_hooks_are_free(state);
	g_autoptr(GError) refusal = NULL;
	if (!uses_hooks && state == QP_HOOKS_NO_ACCESS && !qp_process_memory_check(pid, &refusal))
		qp_recording_warn(recording, "%s Its calls are left out.", refusal->message);
	if (uses_hooks && !qp_collector_attach(recording->collector, pid, is_required, error))
		return false;
	struct qp_attached_process process = { pid, uses_hooks && !counts };
	g_array_append_val(recording->attached_processes, process);
	qp_journal_threads(pid, process.has_hooks);
	return true;
}

void qp_recording_follow(struct qp_recording *recording, pid_t pid)
{
	QP_FOR_EACH(struct qp_source, source, recording->sources)
		if (source->ops->follow)
			source->ops->follow(source, pid);
}

/* One that cannot be had is remembered all the same, so that it is warned of once. */
static void add_other(struct qp_recording *recording, pid_t pid)
{
	g_autoptr(GError) error = NULL;
	if (qp_listing_may_profile(pid))
		qp_recording_follow(recording, pid);
	else
		qp_fail(&error, "it belongs to another user; attach as root");
	if (!error && attach_to_hooks(recording, pid, false, &error))
		return;
	g_array_append_val(recording->attached_processes,
			   ((struct qp_attached_process){ .pid = pid }));
	if (qp_process_is_alive(pid))
		qp_recording_warn(recording, "process %d is left out: %s", pid, error->message);
}

static void warn_of_children(struct qp_recording *recording)
{
	g_autoptr(GArray) children = qp_list_live_children(recording->named);
	if (children->len)
		qp_recording_warn(recording,
				  "%u %s forked before the attach, and %s left out. Add --children "
				  "to record %s too.",
				  children->len, children->len == 1 ? "child was" : "children were",
				  children->len == 1 ? "is" : "are",
				  children->len == 1 ? "it" : "them");
}

bool qp_recording_attach(struct qp_recording *recording, const GArray *pids, GError **error)
{
	if (!attach_to_hooks(recording, recording->attached,
			     qp_methods_need_hooks(recording->options), error))
		return false;
	QP_FOR_EACH_VALUE(const pid_t, pid, pids)
		if (*pid != recording->attached)
			add_other(recording, *pid);
	if (!recording->options->children && !recording->options->cgroup)
		warn_of_children(recording);
	return true;
}

static bool is_attached(const struct qp_recording *recording, pid_t pid)
{
	QP_FOR_EACH_VALUE(const struct qp_attached_process, process, recording->attached_processes)
		if (process->pid == pid)
			return true;
	return false;
}

/* A child inherits all that records its parent, unless it was forked before that was attached. */
static bool has_attached_ancestor(const struct qp_recording *recording, const GArray *members,
				  pid_t pid)
{
	for (guint depth = 0; depth < members->len; depth++) {
		pid = (pid_t)qp_process_status(pid, "PPid");
		if (!qp_pids_hold(members, pid))
			break;
		if (is_attached(recording, pid))
			return true;
	}
	return false;
}

void qp_recording_watch_cgroup(struct qp_recording *recording)
{
	if (qp_now_ns() < recording->next_adoption_ns)
		return;
	g_autoptr(GArray) pids = qp_list_cgroup(recording->options->cgroup, NULL);
	g_autoptr(GArray) strangers = g_array_new(false, false, sizeof(pid_t));
	for (guint i = 0; pids && i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		if (is_attached(recording, pid))
			continue;
		if (has_attached_ancestor(recording, pids, pid))
			g_array_append_val(recording->attached_processes,
					   ((struct qp_attached_process){ .pid = pid }));
		else
			g_array_append_val(strangers, pid);
	}
	QP_FOR_EACH_VALUE(const pid_t, pid, strangers)
		add_other(recording, *pid);
	recording->next_adoption_ns = qp_now_ns() + CGROUP_PERIOD_NS;
}

bool qp_recording_has_live_process(struct qp_recording *recording)
{
	GArray *processes = recording->attached_processes;
	for (guint i = processes->len; i--;)
		if (!qp_process_is_alive(
			    g_array_index(processes, struct qp_attached_process, i).pid))
			g_array_remove_index(processes, i);
	return processes->len > 0;
}
