#include "runtime/recorder/recording/journal.h"

#include <sys/wait.h>

#include "runtime/recorder/processes.h"

#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_PROBE_DYNAMIC_LINKAGE
#include "tracepoints/recorder/recorder.h"

#define WRITE(...)                                                                                 \
	do {                                                                                       \
		if (!is_closed)                                                                    \
			lttng_ust_tracepoint(qprof_recorder, __VA_ARGS__);                         \
	} while (0)

static bool is_closed;

void qp_journal_close(void)
{
	is_closed = true;
}

bool qp_journal_is_enabled(void)
{
	return lttng_ust_tracepoint_enabled(qprof_recorder, recording);
}

void qp_journal_describe(const struct qp_recording_description *description)
{
	WRITE(recording, description);
}

void qp_journal_watermark(uint64_t recorder, uint64_t time_ns)
{
	WRITE(watermark, recorder, time_ns);
}

void qp_journal_threads(pid_t pid, bool attached)
{
	uint64_t pid_ns = qp_own_pid_namespace();
	g_autoptr(GArray) threads = qp_list_live_threads(pid);
	for (unsigned i = 0; i < threads->len; i++) {
		pid_t tid = g_array_index(threads, pid_t, i);
		struct qp_proc_stat task;
		if (!qp_proc_stat_read(pid, tid, &task))
			continue;
		const char state[] = { task.state, '\0' };
		WRITE(thread, pid, tid, pid_ns, task.name, state, attached);
	}
}

void qp_journal_program_end(pid_t pid, int wait_status)
{
	int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
	WRITE(program_end, pid, qp_own_pid_namespace(), signal,
	      signal ? 0 : WEXITSTATUS(wait_status));
}

void qp_journal_note(const char *text)
{
	WRITE(note, text);
}

void qp_journal_no_calls(bool has_threads, const char *cause)
{
	WRITE(no_calls, has_threads, cause);
}

void qp_journal_end(uint64_t recorder)
{
	WRITE(end, recorder);
}
