#include "runtime/recorder/collector/collector.h"

#include <string.h>

#include "common/duration.h"
#include "common/loops.h"
#include "runtime/recorder/collector/arenas.h"
#include "runtime/recorder/collector/choices.h"
#include "runtime/recorder/collector/door.h"
#include "runtime/recorder/collector/member.h"
#include "runtime/recorder/collector/naming.h"
#include "runtime/recorder/filter.h"

/* Draining a busy program often keeps the few chunks that it then needs in the cache. */
#define BUSY_INTERVAL_NS (4 * QP_MS)
#define QUIET_INTERVAL_NS (20 * QP_MS)
#define BUSY_BYTES (2 * QP_ARENA_CHUNK_SIZE)
#define ADMISSIONS_A_DRAIN 256

struct qp_collector {
	struct qp_door door;
	struct qp_emitter *emitter;
	struct qp_naming *naming;
	GPtrArray *members;
	struct qp_collector_totals totals;
	bool paused, is_finished;
	/* Changed since the program's environment was made, so a process that joins must be told.
	 */
	bool pause_changed, filter_changed;
	struct qp_settings settings;
};

struct qp_collector *qp_collector_create(const struct qp_collector_options *options, GError **error)
{
	struct qp_collector *collector = g_new0(struct qp_collector, 1);
	collector->emitter = qp_emitter_create();
	collector->naming = qp_naming_create(&collector->settings, collector->emitter,
					     &collector->totals.matched);
	collector->members = g_ptr_array_new_with_free_func((GDestroyNotify)qp_member_destroy);
	collector->paused = options->start_paused;
	if (qp_door_init(&collector->door, error) &&
	    qp_choices_from_options(options, &collector->settings, error)) {
		qp_filter_configure(&collector->settings);
		return collector;
	}
	qp_collector_destroy(collector);
	return NULL;
}

static void end_sessions(struct qp_collector *collector)
{
	if (collector->is_finished)
		return;
	collector->is_finished = true;
	QP_FOR_EACH(struct qp_member, member, collector->members)
		qp_member_end_session(member);
}

void qp_collector_destroy(struct qp_collector *collector)
{
	if (!collector)
		return;
	end_sessions(collector);
	qp_door_deinit(&collector->door);
	g_ptr_array_unref(collector->members);
	qp_naming_destroy(collector->naming);
	qp_emitter_destroy(collector->emitter);
	g_free(collector);
}

char **qp_collector_prepare_environment(struct qp_collector *collector, char **environment)
{
	uint32_t flags =
		collector->settings.flags | (collector->paused ? QP_RECORDING_SUSPENDED : 0);
	g_autofree char *invitation = qp_door_invite(&collector->door, flags);
	environment = g_environ_setenv(environment, QP_RECORDER_VARIABLE, invitation, TRUE);
	return qp_choices_export(&collector->settings, environment);
}

static void add_member(struct qp_collector *collector, struct qp_member *member)
{
	g_ptr_array_add(collector->members, member);
	collector->totals.processes++;
}

bool qp_collector_attach(struct qp_collector *collector, pid_t pid, GError **error)
{
	int fd = qp_arenas_open_of(pid, error);
	if (fd < 0)
		return false;
	struct qp_member *member = qp_member_create(fd, error);
	if (!member) {
		g_prefix_error(error, "cannot attach to process %d: ", pid);
		return false;
	}
	struct qp_control *control = qp_member_control(member);
	if (collector->settings.flags & QP_RECORDING_PER_EVENT &&
	    control->own_route != QP_ROUTE_EVENTS) {
		qp_member_destroy(member);
		return qp_fail(error,
			       "process %d was not started with QPROF_KERNEL_TRACE=1, so it has no "
			       "tracepoints; leave out --per-event",
			       pid);
	}
	/* A process that records by itself has read its names. */
	if (control->own_route == QP_ROUTE_NONE &&
	    !qp_naming_add_process(collector->naming, pid, error)) {
		qp_member_destroy(member);
		return false;
	}
	QP_STORE(control->has_verdicts, false);
	qp_naming_give_verdicts(collector->naming, member);
	control->settings = collector->settings;
	control->invitation = collector->door.invitation;
	qp_member_begin_session(member, pid, collector->paused);
	add_member(collector, member);
	collector->totals.live_processes++;
	return true;
}

static void tell_pause(const struct qp_collector *collector, struct qp_member *member)
{
	qp_control_set_paused(qp_member_control(member), collector->paused,
			      (uint64_t)g_get_monotonic_time() * QP_US);
}

static void tell_filter(const struct qp_collector *collector, struct qp_member *member)
{
	struct qp_control *control = qp_member_control(member);
	memcpy(control->settings.include, collector->settings.include, QP_PATTERNS_SIZE);
	memcpy(control->settings.exclude, collector->settings.exclude, QP_PATTERNS_SIZE);
	qp_naming_give_verdicts(collector->naming, member);
	qp_control_announce(control);
}

static void tell_verdicts(const struct qp_collector *collector, struct qp_member *member)
{
	if (qp_naming_give_verdicts(collector->naming, member))
		qp_control_announce(qp_member_control(member));
}

void qp_collector_set_paused(struct qp_collector *collector, bool paused)
{
	collector->paused = paused;
	collector->pause_changed = true;
	QP_FOR_EACH(struct qp_member, member, collector->members)
		tell_pause(collector, member);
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
	QP_FOR_EACH(struct qp_member, member, collector->members)
		tell_filter(collector, member);
	return true;
}

static bool admit_next(struct qp_collector *collector)
{
	int fd = qp_door_accept(&collector->door);
	if (fd < 0)
		return false;
	g_autoptr(GError) error = NULL;
	struct qp_member *member = qp_member_create(fd, &error);
	if (!member) {
		qp_warn("a process is not recorded: %s", error->message);
		return true;
	}
	if (collector->is_finished)
		qp_member_end_session(member);
	else if (collector->pause_changed)
		tell_pause(collector, member);
	if (collector->filter_changed)
		tell_filter(collector, member);
	else
		tell_verdicts(collector, member);
	add_member(collector, member);
	return true;
}

static bool drain_member(struct qp_collector *collector, struct qp_member *member)
{
	bool is_alive = qp_member_drain(member, collector->emitter, &collector->totals);
	if (qp_naming_answer(collector->naming, member))
		QP_FOR_EACH(struct qp_member, other, collector->members)
			tell_verdicts(collector, other);
	return is_alive;
}

/* A child joins before its parent is seen to end, so new ones are looked for last. */
uint64_t qp_collector_drain(struct qp_collector *collector)
{
	struct qp_collector_totals *totals = &collector->totals;
	uint64_t bytes_before = totals->bytes;
	totals->live_processes = 0;
	for (guint i = 0, admitted = 0;
	     i < collector->members->len ||
	     (admitted++ < ADMISSIONS_A_DRAIN && admit_next(collector));) {
		if (i == collector->members->len)
			continue;
		if (drain_member(collector, collector->members->pdata[i]))
			i++;
		else
			g_ptr_array_remove_index(collector->members, i);
	}
	totals->missed_processes = collector->door.turned_away;
	if (totals->bytes != bytes_before)
		qp_emitter_repeat_modules(collector->emitter);
	return totals->bytes - bytes_before >= BUSY_BYTES ? BUSY_INTERVAL_NS : QUIET_INTERVAL_NS;
}

int qp_collector_fd(const struct qp_collector *collector)
{
	return collector->door.fd;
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
	collector->totals.lost_events += qp_emitter_tell_dropped(collector->emitter);
	g_ptr_array_set_size(collector->members, 0);
}

void qp_collector_repeat_definitions(struct qp_collector *collector)
{
	qp_emitter_repeat_definitions(collector->emitter);
	QP_FOR_EACH(struct qp_member, member, collector->members)
		qp_member_repeat(member, collector->emitter);
}

struct qp_collector_totals qp_collector_totals(const struct qp_collector *collector)
{
	struct qp_collector_totals totals = collector->totals;
	qp_filter_add_totals(&totals);
	return totals;
}
