#include "runtime/recorder/collector/collector.h"

#include <string.h>

#include "common/duration.h"
#include "common/loops.h"
#include "runtime/recorder/collector/arenas.h"
#include "runtime/recorder/collector/choices.h"
#include "runtime/recorder/collector/handoff_socket.h"
#include "runtime/recorder/collector/naming.h"
#include "runtime/recorder/collector/patcher.h"
#include "runtime/recorder/collector/sender.h"
#include "runtime/recorder/collector/traced_process.h"
#include "runtime/recorder/filter.h"

/* Draining a busy program often keeps the few chunks that it then needs in the cache. */
#define BUSY_INTERVAL_NS (4 * QP_MS)
#define QUIET_INTERVAL_NS (20 * QP_MS)
#define BUSY_BYTES (2 * QP_ARENA_CHUNK_SIZE)
#define ADMISSIONS_A_DRAIN 256

struct qp_collector {
	struct qp_handoff_socket handoff;
	struct qp_emitter *emitter;
	struct qp_sender *sender;
	struct qp_naming *naming;
	GPtrArray *processes;
	GHashTable *patchers; /* by process */
	struct qp_collector_totals totals;
	bool paused, is_finished;
	/* Since the program's environment was made. A new process then needs the new values. */
	bool pause_changed, filter_changed;
	struct qp_settings settings;
};

struct qp_collector *qp_collector_create(const struct qp_collector_options *options, GError **error)
{
	struct qp_collector *collector = g_new0(struct qp_collector, 1);
	collector->emitter = qp_emitter_create();
	collector->sender = qp_sender_create(collector->emitter);
	collector->naming = qp_naming_create(&collector->settings, collector->emitter,
					     &collector->totals.matched);
	collector->processes =
		g_ptr_array_new_with_free_func((GDestroyNotify)qp_traced_process_destroy);
	collector->patchers =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)qp_patcher_destroy);
	collector->paused = options->start_paused;
	if (qp_handoff_socket_init(&collector->handoff, error) &&
	    qp_choices_from_options(options, &collector->settings, error)) {
		qp_filter_configure(&collector->settings);
		return collector;
	}
	qp_collector_destroy(collector);
	return NULL;
}

static struct qp_patcher *patcher_of(const struct qp_collector *collector,
				     struct qp_traced_process *process)
{
	struct qp_patcher *patcher = g_hash_table_lookup(collector->patchers, process);
	if (!patcher) {
		patcher = qp_patcher_create(process, collector->naming);
		g_hash_table_insert(collector->patchers, process, patcher);
	}
	return patcher;
}

static void end_sessions(struct qp_collector *collector)
{
	if (collector->is_finished)
		return;
	collector->is_finished = true;
	QP_FOR_EACH(struct qp_traced_process, process, collector->processes)
		qp_traced_process_end_session(process);
	QP_FOR_EACH(struct qp_traced_process, process, collector->processes)
		qp_patcher_patch_out(patcher_of(collector, process));
}

void qp_collector_destroy(struct qp_collector *collector)
{
	if (!collector)
		return;
	end_sessions(collector);
	qp_handoff_socket_deinit(&collector->handoff);
	g_hash_table_unref(collector->patchers);
	g_ptr_array_unref(collector->processes);
	qp_naming_destroy(collector->naming);
	qp_sender_destroy(collector->sender);
	qp_emitter_destroy(collector->emitter);
	g_free(collector);
}

char **qp_collector_prepare_environment(struct qp_collector *collector, char **environment)
{
	uint32_t flags =
		collector->settings.flags | (collector->paused ? QP_RECORDING_SUSPENDED : 0);
	g_autofree char *invitation = qp_handoff_socket_invite(&collector->handoff, flags);
	environment = g_environ_setenv(environment, QP_RECORDER_VARIABLE, invitation, TRUE);
	return qp_choices_export(&collector->settings, environment);
}

static void add_process(struct qp_collector *collector, struct qp_traced_process *process)
{
	g_ptr_array_add(collector->processes, process);
	collector->totals.processes++;
}

bool qp_collector_attach(struct qp_collector *collector, pid_t pid, bool needs_sites,
			 GError **error)
{
	int fd = qp_arenas_open_of(pid, error);
	if (fd < 0)
		return false;
	struct qp_traced_process *process = qp_traced_process_create(fd, error);
	if (!process) {
		g_prefix_error(error, "cannot attach to process %d: ", pid);
		return false;
	}
	struct qp_control *control = qp_traced_process_control(process);
	if (collector->settings.flags & QP_RECORDING_PER_EVENT &&
	    control->own_route != QP_ROUTE_EVENTS) {
		qp_traced_process_destroy(process);
		return qp_fail(error,
			       "process %d was not started with QPROF_KERNEL_TRACE=1, so it has no "
			       "tracepoints; leave out --per-event",
			       pid);
	}
	/* A process that records by itself has read its names. */
	if ((control->own_route == QP_ROUTE_NONE ||
	     collector->settings.flags & QP_RECORDING_DETAILED_PATTERNS) &&
	    !qp_naming_add_process(collector->naming, pid, error)) {
		qp_traced_process_destroy(process);
		return false;
	}
	QP_STORE(control->has_verdicts, false);
	qp_naming_give_verdicts(collector->naming, process);
	control->settings = collector->settings;
	control->invitation = collector->handoff.invitation;
	qp_traced_process_set_pid(process, pid);
	QP_ADD(control->patching.epoch, 1);
	if (!collector->paused &&
	    !qp_patcher_patch_in(patcher_of(collector, process), needs_sites, error)) {
		g_hash_table_remove(collector->patchers, process);
		qp_traced_process_destroy(process);
		return false;
	}
	qp_traced_process_begin_session(process, collector->paused);
	add_process(collector, process);
	collector->totals.live_processes++;
	return true;
}

static void report_pause(const struct qp_collector *collector, struct qp_traced_process *process)
{
	if (!collector->paused)
		qp_patcher_patch_in(patcher_of(collector, process), false, NULL);
	qp_control_set_paused(qp_traced_process_control(process), collector->paused,
			      (uint64_t)g_get_monotonic_time() * QP_US);
	if (collector->paused)
		qp_patcher_patch_out(patcher_of(collector, process));
}

static void report_filter(const struct qp_collector *collector, struct qp_traced_process *process)
{
	struct qp_control *control = qp_traced_process_control(process);
	memcpy(control->settings.include, collector->settings.include, QP_PATTERNS_SIZE);
	memcpy(control->settings.exclude, collector->settings.exclude, QP_PATTERNS_SIZE);
	QP_STORE(control->settings.flags, collector->settings.flags);
	if (collector->settings.flags & QP_RECORDING_DETAILED_PATTERNS)
		qp_naming_prepare_to_hide(collector->naming, process);
	qp_naming_give_verdicts(collector->naming, process);
	qp_control_announce(control);
	qp_patcher_refresh(patcher_of(collector, process));
}

static void publish_verdicts(const struct qp_collector *collector,
			     struct qp_traced_process *process)
{
	if (qp_naming_give_verdicts(collector->naming, process))
		qp_control_announce(qp_traced_process_control(process));
}

void qp_collector_set_paused(struct qp_collector *collector, bool paused)
{
	collector->paused = paused;
	collector->pause_changed = true;
	QP_FOR_EACH(struct qp_traced_process, process, collector->processes)
		report_pause(collector, process);
}

bool qp_collector_set_filter(struct qp_collector *collector, char **include, char **exclude,
			     GError **error)
{
	g_autofree struct qp_settings *settings =
		g_memdup2(&collector->settings, sizeof(*settings));
	if (!qp_choices_set_filter(settings, include, exclude, error) ||
	    !qp_naming_set_patterns(collector->naming, qp_settings_patterns(settings), error))
		return false;
	collector->settings = *settings;
	qp_filter_configure(&collector->settings);
	collector->filter_changed = true;
	QP_FOR_EACH(struct qp_traced_process, process, collector->processes)
		report_filter(collector, process);
	return true;
}

static bool admit_next(struct qp_collector *collector)
{
	int fd = qp_handoff_socket_accept(&collector->handoff);
	if (fd < 0)
		return false;
	g_autoptr(GError) error = NULL;
	struct qp_traced_process *process = qp_traced_process_create(fd, &error);
	if (!process) {
		qp_warn("a process is not recorded: %s", error->message);
		return true;
	}
	if (collector->is_finished)
		qp_traced_process_end_session(process);
	else if (collector->pause_changed)
		report_pause(collector, process);
	if (collector->filter_changed)
		report_filter(collector, process);
	else
		publish_verdicts(collector, process);
	add_process(collector, process);
	return true;
}

static void end_drain(struct qp_collector *collector, struct qp_traced_process *process)
{
	qp_traced_process_end_drain(process, collector->emitter, &collector->totals);
	bool has_asked = qp_traced_process_lacks_verdicts(process);
	bool has_changed = qp_naming_answer(collector->naming, process, has_asked);
	/* With details a process patches by the verdicts, which must not be rewritten meanwhile. */
	bool has_details = collector->settings.flags & QP_RECORDING_DETAILED_PATTERNS;
	if (has_changed && !has_details)
		QP_FOR_EACH(struct qp_traced_process, other, collector->processes)
			publish_verdicts(collector, other);
	else if (has_asked)
		publish_verdicts(collector, process);
	/* A process that did not wait took out the sites of an excluded function's namesakes. */
	if (has_asked && !qp_traced_process_note_answer(process) && has_details)
		qp_patcher_refresh(patcher_of(collector, process));
}

/* One that has ended is finished at once, since a later one may be the same process after exec. */
static void drain_from(struct qp_collector *collector, guint first)
{
	GPtrArray *all = collector->processes;
	struct qp_collector_totals *totals = &collector->totals;
	g_autoptr(GArray) ready = g_array_new(FALSE, FALSE, sizeof(struct qp_ready_chunk));
	if (!first)
		totals->live_processes = 0;
	for (guint i = first; i < all->len;) {
		if (qp_traced_process_begin_drain(all->pdata[i], collector->emitter, totals,
						  ready)) {
			i++;
			continue;
		}
		totals->bytes += qp_sender_send(collector->sender, ready);
		end_drain(collector, all->pdata[i]);
		g_hash_table_remove(collector->patchers, all->pdata[i]);
		g_ptr_array_remove_index(all, i);
	}
	totals->bytes += qp_sender_send(collector->sender, ready);
	for (guint i = first; i < all->len; i++) {
		end_drain(collector, all->pdata[i]);
		qp_patcher_serve(patcher_of(collector, all->pdata[i]));
	}
}

/* Returns whether any of the earlier processes has the id of the one at `index`. */
static bool retire_forerunners(GPtrArray *processes, guint index)
{
	bool found = false;
	for (guint i = 0; i < index; i++)
		found |= qp_traced_process_give_way(processes->pdata[i], processes->pdata[index]);
	return found;
}

/* A child joins before its parent is seen to end, so new ones are looked for last. */
uint64_t qp_collector_drain(struct qp_collector *collector)
{
	struct qp_collector_totals *totals = &collector->totals;
	uint64_t bytes_before = totals->bytes;
	drain_from(collector, 0);
	for (guint admitted = 0; admitted < ADMISSIONS_A_DRAIN; admitted++) {
		guint known = collector->processes->len;
		if (!admit_next(collector))
			break;
		bool is_successor = known < collector->processes->len &&
				    retire_forerunners(collector->processes, known);
		/* A program's end must be in the trace before the first call of its successor. */
		drain_from(collector, is_successor ? 0 : known);
	}
	totals->missed_processes = collector->handoff.turned_away;
	if (totals->bytes != bytes_before)
		qp_emitter_repeat_modules(collector->emitter);
	return totals->bytes - bytes_before >= BUSY_BYTES ? BUSY_INTERVAL_NS : QUIET_INTERVAL_NS;
}

int qp_collector_fd(const struct qp_collector *collector)
{
	return collector->handoff.fd;
}

void qp_collector_only_count(struct qp_collector *collector)
{
	qp_emitter_only_count(collector->emitter);
}

void qp_collector_finish(struct qp_collector *collector)
{
	end_sessions(collector);
	qp_collector_drain(collector);
	/* The batch that held a name may have been lost. */
	qp_emitter_repeat_definitions(collector->emitter);
	collector->totals.lost_events += qp_emitter_emit_dropped(collector->emitter);
	g_hash_table_remove_all(collector->patchers);
	g_ptr_array_set_size(collector->processes, 0);
}

void qp_collector_repeat_definitions(struct qp_collector *collector)
{
	qp_emitter_repeat_definitions(collector->emitter);
	QP_FOR_EACH(struct qp_traced_process, process, collector->processes)
		qp_traced_process_repeat(process, collector->emitter);
}

struct qp_collector_totals qp_collector_totals(const struct qp_collector *collector)
{
	struct qp_collector_totals totals = collector->totals;
	qp_filter_add_totals(&totals);
	return totals;
}
