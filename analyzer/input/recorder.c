/* The dialect of qprof_recorder:*, in which the recorder speaks of the recording itself. */
#include "analyzer/input/dialect.h"
#include "tracepoints/recorder/recorder_format.h"

struct recordings {
	GHashTable *open; /* the ids of the recorders that have begun and not ended */
	bool is_flight;   /* a snapshot has no end */
};

static void *create(struct qp_model *model)
{
	(void)model;
	struct recordings *recordings = g_new0(struct recordings, 1);
	recordings->open = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	return recordings;
}

static void finish(void *state, struct qp_model *model)
{
	const struct recordings *recordings = state;
	if (g_hash_table_size(recordings->open) > 0 && !recordings->is_flight &&
	    !qp_model_is_past_end(model))
		qp_model_note(model,
			      "The recording was cut short, or is still being written: what came "
			      "later is lost, and the calls that were open are incomplete.");
}

static void destroy(void *state)
{
	struct recordings *recordings = state;
	g_hash_table_unref(recordings->open);
	g_free(recordings);
}

static void handle_recording(const struct qp_event *event)
{
	enum {
		FORMAT,
		RECORDER,
		SCHEDULER,
		COMMAND,
		FLIGHT_RECORDER
	};
	struct recordings *recordings = event->state;
	int64_t recorder = qp_event_integer(event, RECORDER);
	g_hash_table_add(recordings->open, g_memdup2(&recorder, sizeof(recorder)));
	recordings->is_flight |= qp_event_integer(event, FLIGHT_RECORDER) != 0;
	if (!qp_event_is_readable(event, FORMAT, QP_RECORDING_FORMAT))
		return;

	for (enum qp_scheduler source = QP_SCHEDULER_NONE; source <= QP_SCHEDULER_LTTNG; source++)
		if (g_str_equal(qp_event_text(event, SCHEDULER), qp_scheduler_name(source)))
			qp_model_use_scheduler(event->model, source);
	if (*qp_event_text(event, COMMAND))
		qp_model_facts(event->model)->command =
			g_intern_string(qp_event_text(event, COMMAND));
}

static void handle_watermark(const struct qp_event *event)
{
	enum {
		RECORDER,
		TIME
	};
	const struct recordings *recordings = event->state;
	int64_t recorder = qp_event_integer(event, RECORDER);
	/* Where the start is missing, the model waits until it knows the scheduler source.
	 */
	if (g_hash_table_contains(recordings->open, &recorder))
		qp_host_set_watermark(event->host, (uint64_t)recorder,
				      (uint64_t)qp_event_integer(event, TIME) +
					      event->clock_offset_ns);
}

static void handle_end(const struct qp_event *event)
{
	struct recordings *recordings = event->state;
	int64_t recorder = qp_event_integer(event, 0);
	g_hash_table_remove(recordings->open, &recorder);
	qp_host_set_watermark(event->host, (uint64_t)recorder, QP_WATERMARK_DONE);
}

static void handle_thread(const struct qp_event *event)
{
	enum {
		PID,
		TID,
		PID_NS,
		NAME,
		STATE,
		ATTACHED
	};
	struct qp_record record = {
		.time_ns = event->time_ns,
		.kind = QP_RECORD_STATE,
		.cpu = QP_NO_CPU,
		.thread = { (int32_t)qp_event_integer(event, PID),
			    (int32_t)qp_event_integer(event, TID),
			    (uint64_t)qp_event_integer(event, PID_NS) },
		.name = qp_event_text(event, NAME),
	};
	const struct qp_facts *facts = qp_model_facts(event->model);
	if (record.thread.tid <= 0)
		return;
	if (record.thread.pid_ns == facts->scheduler_pid_ns)
		record.thread.pid_ns = 0;

	/* R is running or ready. And only a source that sees switches would tell of a sleep's end.
	 */
	char state = *qp_event_text(event, STATE);
	bool sleeps =
		state && strchr("SDTtIP", state) && facts->scheduler >= QP_SCHEDULER_PERF_SWITCH;
	record.found.state = sleeps ? QP_BLOCKED : QP_UNKNOWN;
	record.found.attached = qp_event_integer(event, ATTACHED) != 0;
	qp_model_add(event->model, &record);
}

static void handle_program_end(const struct qp_event *event)
{
	enum {
		PID,
		PID_NS,
		SIGNAL,
		STATUS
	};
	struct qp_record record = {
		.time_ns = event->time_ns,
		.kind = QP_RECORD_PROCESS_END,
		.cpu = QP_NO_CPU,
		.thread = { .pid = (int32_t)qp_event_integer(event, PID),
			    .pid_ns = (uint64_t)qp_event_integer(event, PID_NS) },
		.process_end = { (int32_t)qp_event_integer(event, SIGNAL),
				 (int32_t)qp_event_integer(event, STATUS) },
	};
	qp_model_add(event->model, &record);
}

/* A note is a clause, or else a whole sentence. */
static void handle_note(const struct qp_event *event)
{
	const char *text = qp_event_text(event, 0);
	bool is_sentence = g_ascii_isupper(text[0]) && !g_ascii_isupper(text[1]);
	qp_model_note(event->model, "%s%s", is_sentence ? "" : "While recording, ", text);
}

static void handle_no_calls(const struct qp_event *event)
{
	if (*qp_event_text(event, 0))
		qp_model_facts(event->model)->why_no_calls =
			g_intern_string(qp_event_text(event, 0));
}

static const struct qp_handler handlers[] = {
	{ "qprof_recorder:recording", handle_recording,
	  .fields = { "format", "recorder", "scheduler", "command", "flight_recorder" } },
	{ "qprof_recorder:watermark", handle_watermark, .fields = { "recorder", "time" },
	  .role = QP_ROLE_WATERMARK },
	{ "qprof_recorder:end", handle_end, .fields = { "recorder" } },
	{ "qprof_recorder:thread", handle_thread,
	  .fields = { "pid", "tid", "pid_ns", "name", "state", "attached" } },
	{ "qprof_recorder:program_end", handle_program_end,
	  .fields = { "pid", "pid_ns", "signal", "status" } },
	{ "qprof_recorder:note", handle_note, .fields = { "text" } },
	{ "qprof_recorder:no_calls", handle_no_calls, .fields = { "cause" } },
	{ 0 },
};

static const struct qp_dialect recorder_dialect = { handlers, create, finish, destroy };
QP_DIALECT(recorder_dialect);
