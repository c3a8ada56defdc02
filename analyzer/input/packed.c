/* The dialect of qprof_packed:*, from the recorder and from source.qprof.ptrace. */
#include "analyzer/input/dialect.h"
#include "analyzer/input/packed_facts.h"
#include "analyzer/input/packed_reader.h"
#include "analyzer/input/packed_script.h"
#include "analyzer/input/skeleton.h"
#include "tracepoints/packed/blocks.h"

enum batch_field {
	VERSION,
	PID,
	TID,
	PID_NS,
	NAME,
	CPU,
	TIME,
	STREAM_KEY,
	POSITION,
	SIZE,
	FLAGS,
	CHECKSUM,
	DATA,
};

struct stream {
	uint64_t key;
	struct qp_thread_id thread;
	uint64_t position; /* where its next batch begins */
	uint64_t began_ns;
	uint64_t time_ns;                  /* of its last record, which the next must not precede */
	struct qp_packed_decoder *decoder; /* NULL from a loss to the start of a chunk */
	bool was_suspended;                /* its bytes may have gone to a QPROF_FILE meanwhile */
	bool skips_chunk;
};

static void destroy_stream(gpointer data)
{
	struct stream *stream = data;
	qp_packed_decoder_release(stream->decoder);
	g_free(stream);
}

static void *create(struct qp_model *model G_GNUC_UNUSED)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, destroy_stream);
}

static void destroy(void *streams)
{
	g_hash_table_destroy(streams);
}

static struct qp_record record_of(struct stream *stream, uint64_t time_ns)
{
	stream->began_ns = stream->began_ns ? stream->began_ns : time_ns;
	stream->time_ns = MAX(stream->time_ns, time_ns);
	return (struct qp_record){ stream->time_ns, QP_RECORD_STEPS, QP_NO_CPU,
				   .thread = stream->thread };
}

static void add_steps(struct qp_model *model, struct stream *stream, uint64_t time_ns,
		      struct qp_step_reader *reader)
{
	struct qp_record record = record_of(stream, time_ns);
	record.reader = reader;
	qp_model_add(model, &record);
}

static struct stream *find_stream(GHashTable *streams, const struct qp_batch_header *header)
{
	struct stream *stream = g_hash_table_lookup(streams, &header->stream);
	if (!stream) {
		stream = g_new(struct stream, 1);
		*stream = (struct stream){ header->stream,
					   .thread = { header->pid, header->tid, header->pid_ns } };
		g_hash_table_insert(streams, &stream->key, stream);
	}
	return stream;
}

static void lose_track(struct qp_model *model, struct stream *stream)
{
	stream->skips_chunk = false;
	if (!stream->decoder)
		return;
	g_clear_pointer(&stream->decoder, qp_packed_decoder_release);
	add_steps(model, stream, 0, qp_packed_script_break(QP_STEP_GAP, 0));
	qp_model_note(model, "Some function records are missing; their time is unknown, and their "
			     "calls are not counted.");
}

static struct qp_batch_header read_header(const struct qp_event *event)
{
	return (struct qp_batch_header){
		.stream = (uint64_t)qp_event_integer(event, STREAM_KEY),
		.position = (uint64_t)qp_event_integer(event, POSITION),
		.time_ns = (uint64_t)qp_event_integer(event, TIME),
		.pid_ns = (uint64_t)qp_event_integer(event, PID_NS),
		.pid = (int32_t)qp_event_integer(event, PID),
		.tid = (int32_t)qp_event_integer(event, TID),
		.cpu = (int32_t)qp_event_integer(event, CPU),
		.flags = (uint32_t)qp_event_integer(event, FLAGS),
	};
}

static void decode_batch(const struct qp_event *event, struct stream *stream,
			 const struct qp_batch_header *header, const char *data, size_t size)
{
	uint64_t time_ns = MIN(header->time_ns + event->clock_offset_ns, event->time_ns);
	struct qp_record thread = record_of(stream, time_ns);
	thread.cpu = header->cpu >= 0 && header->cpu < QP_MAX_CPUS ? header->cpu : QP_NO_CPU;
	thread.name = qp_event_string(event, NAME, NULL);
	if (!stream->decoder)
		stream->decoder = qp_packed_decoder_create(event->model, event->clock_offset_ns, 0);
	struct qp_step_reader *reader =
		qp_packed_reader_create(stream->decoder, data, size, header->flags);
	qp_packed_reader_set_place(reader,
				   (struct qp_chunk_id){ header->stream, header->position });
	if (header->flags & QP_BATCH_REPEATED)
		reader = qp_packed_script_outcome(reader, time_ns);
	qp_packed_describe(event->model, thread, header->flags);
	add_steps(event->model, stream, time_ns, reader);
}

/* A batch that is passed over need not be checked either. */
static bool pass_over(const struct qp_event *event, const struct qp_batch_header *header)
{
	const struct qp_facts *facts = qp_model_facts(event->model);
	struct stream *stream =
		facts->skips_until_ns ? g_hash_table_lookup(event->state, &header->stream) : NULL;
	if (!stream || !stream->decoder || header->position != stream->position)
		return false;
	if (header->flags & QP_BATCH_BEGINS_CHUNK)
		stream->skips_chunk = qp_chunk_index_may_skip(
			facts->chunk_index,
			(struct qp_chunk_id){ header->stream, header->position },
			facts->skips_until_ns);
	if (stream->skips_chunk)
		stream->position += (uint64_t)qp_event_integer(event, SIZE);
	return stream->skips_chunk;
}

static void handle_batch(const struct qp_event *event)
{
	struct qp_batch_header header = read_header(event);
	if (!qp_event_is_readable(event, VERSION, QP_PACKED_VERSION) || pass_over(event, &header))
		return;
	size_t size = 0;
	const char *data = qp_event_string(event, DATA, &size);
	const struct qp_skeleton *skeleton = qp_model_facts(event->model)->skeleton;
	g_autofree char *fetched =
		data && skeleton ? qp_skeleton_fetch(skeleton, data, &size) : NULL;
	if (fetched)
		data = fetched;
	if (!data || header.tid <= 0 || header.pid <= 0 ||
	    qp_batch_checksum(&header, data, size) != qp_event_integer(event, CHECKSUM)) {
		qp_packed_note_damage(event->model);
		return;
	}

	struct stream *stream = find_stream(event->state, &header);
	uint64_t end = header.position + (uint64_t)qp_event_integer(event, SIZE);
	bool is_repeat = header.flags & QP_BATCH_REPEATED;
	if (end > stream->position || (is_repeat && !stream->decoder)) {
		bool resumes = stream->was_suspended && header.flags & QP_BATCH_BEGINS_CHUNK;
		if (is_repeat || (header.position != stream->position && !resumes))
			lose_track(event->model, stream);
		stream->was_suspended &= !resumes;
		stream->position = end;
		if (stream->decoder || header.flags & QP_BATCH_BEGINS_CHUNK)
			decode_batch(event, stream, &header, data, size);
		else
			qp_packed_read_definitions(event->model, data, size);
	}
	if (header.flags & QP_BATCH_LAST)
		g_hash_table_remove(event->state, &header.stream);
}

static void handle_definitions(const struct qp_event *event)
{
	size_t size = 0;
	const char *data = qp_event_string(event, 2, &size);
	if (!qp_event_is_readable(event, 0, QP_PACKED_VERSION))
		return;
	if (data && qp_packed_checksum(data, size, 0) == qp_event_integer(event, 1))
		qp_packed_read_definitions(event->model, data, size);
	else
		qp_packed_note_damage(event->model);
}

static bool is_of_process(const struct stream *stream, const struct qp_record *ending)
{
	return stream->thread.pid == ending->thread.pid &&
	       stream->thread.pid_ns == ending->thread.pid_ns;
}

/*
 * In some recordings the next program's first batches come before the exec. The old one's threads
 * can begin after the exec's time too, so only a new main thread shows that program.
 */
static uint64_t next_program_begin(GHashTable *streams, const struct qp_record *exec)
{
	uint64_t begin_ns = UINT64_MAX;
	GHashTableIter iterator;
	gpointer value;
	g_hash_table_iter_init(&iterator, streams);
	while (g_hash_table_iter_next(&iterator, NULL, &value)) {
		const struct stream *stream = value;
		if (is_of_process(stream, exec) && stream->thread.tid == stream->thread.pid &&
		    stream->began_ns > exec->time_ns)
			begin_ns = MIN(begin_ns, stream->began_ns);
	}
	return begin_ns;
}

/* Returns the time of the process's last record. */
static uint64_t end_streams(const struct qp_event *event, const struct qp_record *ending,
			    enum qp_process_state state)
{
	uint64_t last_ns = ending->time_ns;
	uint64_t next_program_ns = state == QP_PROCESS_REPLACED
					   ? next_program_begin(event->state, ending)
					   : UINT64_MAX;
	GHashTableIter iterator;
	gpointer value;
	g_hash_table_iter_init(&iterator, event->state);
	while (g_hash_table_iter_next(&iterator, NULL, &value)) {
		struct stream *stream = value;
		if (!is_of_process(stream, ending) || stream->began_ns >= next_program_ns)
			continue;
		if (stream->decoder &&
		    (state == QP_PROCESS_STOPPED || state == QP_PROCESS_REPLACED))
			add_steps(event->model, stream, ending->time_ns,
				  qp_packed_script_break(QP_STEP_STOP, ending->time_ns));
		if (state == QP_PROCESS_REPLACED && stream->thread.tid != stream->thread.pid)
			add_steps(event->model, stream, ending->time_ns,
				  qp_packed_script_break(QP_STEP_END, ending->time_ns));
		last_ns = MAX(last_ns, stream->time_ns);
		stream->was_suspended = true;
		if (state != QP_PROCESS_STOPPED)
			g_hash_table_iter_remove(&iterator);
	}
	return last_ns;
}

static void handle_process(const struct qp_event *event)
{
	enum {
		PROCESS_ID,
		PROCESS_NS,
		SINCE,
		STATE,
		LOST_EVENTS,
		STATUS
	};
	enum qp_process_state state = qp_event_integer(event, STATE);
	uint64_t time_ns = (uint64_t)qp_event_integer(event, SINCE) + event->clock_offset_ns;
	struct qp_record ending = {
		.time_ns = MIN(time_ns, event->time_ns),
		.kind = QP_RECORD_PROCESS_END,
		.cpu = QP_NO_CPU,
		.thread = { .pid = (int32_t)qp_event_integer(event, PROCESS_ID),
			    .pid_ns = (uint64_t)qp_event_integer(event, PROCESS_NS) },
		.process_end = { state == QP_PROCESS_DIED ? QP_SIGNAL_UNKNOWN : 0,
				 (int32_t)qp_event_integer(event, STATUS) },
	};
	qp_model_facts(event->model)->lost_events += (uint64_t)qp_event_integer(event, LOST_EVENTS);
	if (state == QP_PROCESS_RUNNING || state > QP_PROCESS_DIED)
		return;
	ending.time_ns = end_streams(event, &ending, state);
	if (state == QP_PROCESS_EXITED || state == QP_PROCESS_DIED)
		qp_model_add(event->model, &ending);
}

static void handle_damage(const struct qp_event *event)
{
	const char *text = qp_event_string(event, 0, NULL);
	qp_model_facts(event->model)->damaged = true;
	qp_model_note(event->model, "%s", text ? text : "The recording is damaged.");
}

static const struct qp_handler handlers[] = {
	{ "qprof_packed:batch", handle_batch,
	  .fields = { "version", "pid", "tid", "pid_ns", "name", "cpu", "time", "stream_key",
		      "position", "size", "flags", "checksum", "data" } },
	{ "qprof_packed:definitions", handle_definitions,
	  .fields = { "version", "checksum", "data" } },
	{ "qprof_packed:process", handle_process,
	  .fields = { "pid", "pid_ns", "time", "state", "lost_events", "status" } },
	{ "qprof_packed:damage", handle_damage, .fields = { "text" } },
	{ 0 },
};

static const struct qp_dialect packed_dialect = { handlers, create, NULL, destroy };
QP_DIALECT(packed_dialect);
