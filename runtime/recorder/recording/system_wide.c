/* --system-wide: finds the instrumented processes, now and as they come. */
#include <unistd.h>

#include "runtime/recorder/clock.h"
#include "runtime/recorder/processes.h"
#include "runtime/recorder/recording/journal.h"
#include "runtime/recorder/recording/recording.h"

#define PERIOD_NS (100 * QP_MS)
/* A new process may not have loaded the library yet, so it is looked at this many times. */
#define LOOKS 10

/* True if it needs no further look. */
static bool adopt(struct qp_recording *recording, pid_t pid)
{
	if (pid == getpid() || pid == recording->program.pid || pid == recording->attached)
		return true;
	enum qp_hooks_state state = qp_hooks_state_of(pid);
	if (!qp_hooks_are_free(state) && state != QP_HOOKS_NO_ACCESS)
		return state != QP_HOOKS_ABSENT;
	g_autoptr(GError) error = NULL;
	if (!qp_collector_attach(recording->collector, pid, true, &error)) {
		if (qp_process_is_alive(pid))
			qp_warn("process %d is left out: %s", pid, error->message);
		return true;
	}
	qp_journal_threads(pid, true);
	/* One that the program started has inherited the sources' events. */
	if (!qp_process_descends_from_us(pid))
		qp_recording_follow(recording, pid);
	return true;
}

void qp_recording_adopt_processes(struct qp_recording *recording)
{
	if (qp_now_ns() < recording->next_adoption_ns)
		return;
	g_autoptr(GHashTable) before = recording->adopted;
	recording->adopted = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) pids = qp_list_processes();
	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		void *key = GINT_TO_POINTER(pid);
		int looks = before ? GPOINTER_TO_INT(g_hash_table_lookup(before, key)) : LOOKS - 2;
		if (!before)
			qp_journal_threads(pid, false);
		if (looks < LOOKS)
			looks = adopt(recording, pid) ? LOOKS : looks + 1;
		g_hash_table_insert(recording->adopted, key, GINT_TO_POINTER(looks));
	}
	recording->next_adoption_ns = qp_now_ns() + PERIOD_NS;
}
