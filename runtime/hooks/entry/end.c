#include "runtime/hooks/entry/end.h"

#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/entry/start.h"
#include "runtime/hooks/gmon/arc_table.h"
#include "runtime/hooks/process/file.h"
#include "runtime/hooks/system/dynamic.h"
#include "runtime/hooks/system/link_maps.h"
#include "runtime/hooks/writers/chunks.h"
#include "tracepoints/packed/notes.h"

static void set_state(enum qp_process_state state, int status)
{
	struct qp_process_block *blocks[] = { &qp_process.control->process, qp_file_process() };
	for (size_t i = 0; i < 2 && blocks[i]; i++) {
		blocks[i]->time_ns = qp_process_now_ns();
		blocks[i]->status = status;
		QP_STORE(blocks[i]->state, state);
	}
}

/* A process with no calls has no stream. A recorder reads its notes itself; else they are printed.
 */
static void emit_notes(void)
{
	const struct qp_control *control = qp_process.control;
	uint32_t notes = QP_LOAD(control->notes);
	bool has_calls = QP_LOAD(control->has_calls);
	struct qp_thread *thread = notes && has_calls ? qp_thread_lock(QP_CALLER_SP()) : NULL;
	if (thread)
		qp_thread_unlock(thread);
	if (has_calls || QP_LOAD(control->session) || control->own_route == QP_ROUTE_NONE)
		return;
	for (; notes; notes &= notes - 1)
		QP_SAY("warning: ", qp_packed_note_text(__builtin_ctz(notes)));
}

/* With no call there is no file, so nothing else could say why. */
static void explain_missing_file(void)
{
	const struct qp_control *control = qp_process.control;
	if (control->own_route != QP_ROUTE_FILE || QP_LOAD(control->has_calls) ||
	    QP_LOAD(control->session) || qp_process_is_fork())
		return;
	const struct link_map *program = qp_link_maps_first();
	if (qp_dynamic_find(program, "__cyg_profile_func_enter"))
		QP_SAY("QPROF_FILE was not written: the program defines __cyg_profile_func_enter "
		       "itself, so its calls go to its own hooks; build it without them");
	else if (qp_dynamic_imports(program, "__monstartup") && qp_counting != QP_COUNTING_ON)
		QP_SAY("QPROF_FILE was not written: the program is built with -pg, which only "
		       "counts calls; set PROFDIR instead, or build it with "
		       "'qprof cc' or -finstrument-functions");
}

/* The last step: it moves what the process recorded into its QPROF_FILE. */
static void leave_file(void)
{
	if (qp_process.control->own_route != QP_ROUTE_FILE)
		return;
	struct qp_thread *thread =
		qp_is_sandboxed() ? NULL : qp_thread_lock_if_known(QP_CALLER_SP());
	if (thread) {
		uint64_t mask = qp_signals_block();
		qp_chunks_close(thread, 0);
		/* A record of the time that this took would begin another chunk. */
		thread->work_ticks = UINT64_MAX;
		qp_signals_restore(mask);
		qp_thread_unlock(thread);
	}
	qp_file_leave();
}

void qp_end_by_exit(int status)
{
	if (!qp_process_is_own())
		return;
	qp_thread_flush_at_exit();
	emit_notes();
	explain_missing_file();
	set_state(QP_PROCESS_EXITED, status & 0xff);
	leave_file();
}

void qp_end_abruptly(void)
{
	if (!qp_process_is_own())
		return;
	qp_thread_flush_at_exit();
	leave_file();
}

void qp_end_by_exec(void)
{
	if (!qp_process_is_own())
		return;
	qp_thread_flush();
	emit_notes();
	set_state(QP_PROCESS_REPLACED, 0);
	leave_file();
}

void qp_end_cancel(void)
{
	if (qp_process_is_own())
		set_state(QP_PROCESS_RUNNING, 0);
}
