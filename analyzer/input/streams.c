#include "analyzer/input/streams.h"

#include "analyzer/input/event.h"
#include "analyzer/input/message.h"

static void destroy_stream(gpointer data)
{
	struct qp_stream *stream = data;
	bt_stream_put_ref(stream->raw);
	g_free(stream);
}

void qp_streams_init(struct qp_streams *streams, struct qp_model *model)
{
	*streams = (struct qp_streams){
		.model = model,
		.by_raw = g_hash_table_new_full(NULL, NULL, NULL, destroy_stream),
		.undecided = g_ptr_array_new(),
		.end_gaps = g_array_new(FALSE, FALSE, sizeof(struct qp_record)),
	};
}

void qp_streams_deinit(struct qp_streams *streams)
{
	streams->latest = NULL;
	g_clear_pointer(&streams->by_raw, g_hash_table_destroy);
	g_clear_pointer(&streams->undecided, g_ptr_array_unref);
	g_clear_pointer(&streams->end_gaps, g_array_unref);
}

static bool has_role(const struct qp_stream *stream, enum qp_event_role role)
{
	return stream->roles & 1U << role;
}

/* The kernel's own stream, which holds all that the scheduler did on one CPU. */
static bool watches_a_cpu(const struct qp_stream *stream)
{
	return has_role(stream, QP_ROLE_SCHEDULER) && !has_role(stream, QP_ROLE_WATERMARK);
}

void qp_streams_add_role(struct qp_streams *streams, struct qp_stream *stream,
			 enum qp_event_role role)
{
	streams->late_count += role == QP_ROLE_WATERMARK && !has_role(stream, role);
	stream->roles |= 1U << role;
}

/* One clock has a differently measured offset in each trace, so all take the first one's. */
static void align_clock(struct qp_streams *streams, struct qp_stream *stream,
			const bt_clock_class *clock)
{
	int64_t offset_ns = 0;
	if (bt_clock_class_cycles_to_ns_from_origin(clock, 0, &offset_ns) !=
	    BT_CLOCK_CLASS_CYCLES_TO_NS_FROM_ORIGIN_STATUS_OK)
		bt_current_thread_clear_error();
	if (!streams->has_clock)
		streams->clock_offset_ns = offset_ns;
	streams->has_clock = true;
	g_autofree char *identity = qp_clock_identity(clock);
	if (identity)
		stream->skew_ns =
			(int64_t)((uint64_t)streams->clock_offset_ns - (uint64_t)offset_ns);
	streams->least_skew_ns = MIN(streams->least_skew_ns, stream->skew_ns);
}

static struct qp_stream *add_stream(struct qp_streams *streams, const bt_stream *raw)
{
	struct qp_stream *stream = g_new(struct qp_stream, 1);
	*stream = (struct qp_stream){ .raw = raw, .cpu = QP_NO_CPU };
	bt_stream_get_ref(raw);
	g_hash_table_insert(streams->by_raw, (gpointer)raw, stream);

	const bt_stream_class *class = bt_stream_borrow_class_const(raw);
	const bt_clock_class *clock = bt_stream_class_borrow_default_clock_class_const(class);
	if (clock)
		align_clock(streams, stream, clock);
	for (uint64_t i = 0; i < bt_stream_class_get_event_class_count(class); i++) {
		const struct qp_handler *handler = qp_handler_of(
			bt_stream_class_borrow_event_class_by_index_const(class, i), NULL);
		if (handler)
			qp_streams_add_role(streams, stream, handler->role);
	}
	/* In a snapshot, each CPU's stream starts where its own buffer was overwritten. */
	if (watches_a_cpu(stream) && bt_stream_class_supports_packets(class) &&
	    !streams->first_event_ns)
		g_ptr_array_add(streams->undecided, stream);
	return stream;
}

struct qp_stream *qp_streams_get(struct qp_streams *streams, const bt_stream *raw)
{
	if (streams->latest && streams->latest->raw == raw)
		return streams->latest;
	struct qp_stream *stream = g_hash_table_lookup(streams->by_raw, raw);
	streams->latest = stream ? stream : add_stream(streams, raw);
	return streams->latest;
}

static void add_gap(struct qp_streams *streams, const struct qp_stream *stream, uint64_t begin_ns,
		    uint64_t end_ns)
{
	if (!begin_ns || end_ns <= begin_ns)
		return;
	struct qp_record gap = { begin_ns, QP_RECORD_FUNCTION_GAP, stream->cpu,
				 .until_ns = end_ns };
	if (has_role(stream, QP_ROLE_FUNCTION))
		qp_model_add(streams->model, &gap);
	gap.kind = QP_RECORD_USER_GAP;
	if (has_role(stream, QP_ROLE_PAIR))
		qp_model_add(streams->model, &gap);
	if (!has_role(stream, QP_ROLE_SCHEDULER))
		return;
	gap.kind = QP_RECORD_SCHEDULER_GAP;
	if (!watches_a_cpu(stream)) {
		gap.cpu = QP_NO_CPU;
		if (streams->watermark_ns)
			gap.time_ns = MIN(begin_ns, streams->watermark_ns);
	}
	qp_model_add(streams->model, &gap);
}

/* Since when nobody has watched a new stream's CPU: another session may have. 0 if one does. */
static uint64_t take_over_cpu(struct qp_streams *streams, const struct qp_stream *stream)
{
	GHashTableIter all;
	g_hash_table_iter_init(&all, streams->by_raw);
	for (struct qp_stream *other; g_hash_table_iter_next(&all, NULL, (gpointer *)&other);)
		if (other->has_packet && other->cpu == stream->cpu && watches_a_cpu(other))
			return 0;
	uint64_t since_ns = streams->first_event_ns;
	for (guint i = streams->end_gaps->len; i--;) {
		const struct qp_record *gap =
			&g_array_index(streams->end_gaps, struct qp_record, i);
		if (gap->cpu != stream->cpu)
			continue;
		since_ns = MAX(since_ns, gap->time_ns);
		g_array_remove_index_fast(streams->end_gaps, i);
	}
	return since_ns;
}

static bool awaits_first_packet(const struct qp_streams *streams)
{
	QP_FOR_EACH(const struct qp_stream, stream, streams->undecided)
		if (!stream->has_packet)
			return true;
	return false;
}

static void begin_packet(struct qp_streams *streams, struct qp_stream *stream,
			 const bt_message *message, uint64_t time_ns)
{
	stream->cpu = qp_packet_cpu(bt_message_packet_beginning_borrow_packet_const(message));
	if (stream->discarding) {
		add_gap(streams, stream, stream->last_ns, time_ns);
	} else if (!stream->has_packet && g_ptr_array_remove_fast(streams->undecided, stream)) {
		add_gap(streams, stream, take_over_cpu(streams, stream), time_ns);
	}
	stream->has_packet = true;
}

static void count_loss(struct qp_facts *facts, const struct qp_stream *stream, uint64_t count)
{
	facts->lost_events += count;
	if (has_role(stream, QP_ROLE_SCHEDULER) && !has_role(stream, QP_ROLE_FUNCTION) &&
	    !has_role(stream, QP_ROLE_PAIR))
		facts->lost_scheduler_events += count;
}

/*
 * The count is only known for a whole packet, but a full buffer drops events at its edges: before
 * the packet begins, or between its last event and its end.
 */
static void discard_events(struct qp_streams *streams, struct qp_stream *stream,
			   const bt_message *message)
{
	uint64_t count = 0;
	if (bt_message_discarded_events_get_count(message, &count) ==
	    BT_PROPERTY_AVAILABILITY_AVAILABLE)
		count_loss(qp_model_facts(streams->model), stream, count);
	else
		qp_model_note(streams->model, "Events were lost before the trace's first packet; "
					      "LTTng does not say how many.");
	stream->discarding = true;
	if (!g_ptr_array_find(streams->undecided, stream, NULL))
		g_ptr_array_add(streams->undecided, stream);
}

static void end_packet(struct qp_streams *streams, struct qp_stream *stream, uint64_t time_ns)
{
	if (!stream->discarding)
		return;
	add_gap(streams, stream, stream->last_ns, MAX(time_ns, stream->last_ns + 1));
	stream->discarding = false;
	g_ptr_array_remove_fast(streams->undecided, stream);
}

static void discard_packets(struct qp_streams *streams, struct qp_stream *stream,
			    const bt_message *message, uint64_t time_ns)
{
	int64_t end_ns = 0;
	if (qp_message_end_time(message, &end_ns))
		add_gap(streams, stream, time_ns, qp_stream_time(stream, end_ns));
	qp_model_note(streams->model, "Stretches of the trace are missing, as between two "
				      "snapshots; their time is unknown.");
}

/* A recorder that died took its scheduler events with it, while single events may have gone on. */
static void end_late_records(struct qp_streams *streams, const struct qp_stream *stream)
{
	enum qp_scheduler source = qp_model_facts(streams->model)->scheduler;
	bool was_the_source = source >= QP_SCHEDULER_PERF_SWITCH && source <= QP_SCHEDULER_BPF;
	if (!has_role(stream, QP_ROLE_WATERMARK) || --streams->late_count || !was_the_source ||
	    !streams->watermark_ns || streams->watermark_ns == QP_WATERMARK_DONE)
		return;
	struct qp_record gap = { streams->watermark_ns, QP_RECORD_SCHEDULER_GAP, QP_NO_CPU,
				 .until_ns = UINT64_MAX };
	if (streams->punctual_ns > streams->watermark_ns)
		qp_model_add(streams->model, &gap);
	else
		g_array_append_val(streams->end_gaps, gap);
}

void qp_streams_end(struct qp_streams *streams, struct qp_stream *stream, bool broken)
{
	uint64_t end_ns = MAX(stream->last_ns, streams->first_event_ns);
	if (broken) {
		struct qp_stream single_events = *stream;
		single_events.roles &= ~(watches_a_cpu(stream) ? 1U << QP_ROLE_SCHEDULER : 0);
		add_gap(streams, &single_events, end_ns, UINT64_MAX);
	}
	if (watches_a_cpu(stream) && (stream->has_packet || broken)) {
		struct qp_record gap = { end_ns, QP_RECORD_SCHEDULER_GAP, stream->cpu,
					 .until_ns = UINT64_MAX };
		g_array_append_val(streams->end_gaps, gap);
	}
	end_late_records(streams, stream);
	g_ptr_array_remove_fast(streams->undecided, stream);
	streams->latest = NULL;
	g_hash_table_remove(streams->by_raw, stream->raw);
}

void qp_streams_consume(struct qp_streams *streams, const bt_message *message)
{
	const bt_stream *raw = qp_message_stream(message);
	if (!raw) {
		/* Live, a quiet stream has no packet to wait for. */
		for (guint i = streams->undecided->len; i--;)
			if (!((struct qp_stream *)streams->undecided->pdata[i])->discarding)
				g_ptr_array_remove_index_fast(streams->undecided, i);
		return;
	}
	struct qp_stream *stream = qp_streams_get(streams, raw);
	int64_t from_origin_ns = 0;
	bool has_time = qp_message_time(message, &from_origin_ns);
	uint64_t time_ns = has_time ? qp_stream_time(stream, from_origin_ns) : stream->last_ns;
	switch (bt_message_get_type(message)) {
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		begin_packet(streams, stream, message, time_ns);
		break;
	case BT_MESSAGE_TYPE_PACKET_END:
		end_packet(streams, stream, time_ns);
		break;
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		discard_events(streams, stream, message);
		break;
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		discard_packets(streams, stream, message, time_ns);
		break;
	case BT_MESSAGE_TYPE_STREAM_END:
		qp_streams_end(streams, stream, false);
		return;
	default:
		break;
	}
	stream->last_ns = time_ns;
}

void qp_streams_see_event(struct qp_streams *streams, struct qp_stream *stream, uint64_t time_ns)
{
	stream->last_ns = time_ns;
	if (G_UNLIKELY(!streams->first_event_ns))
		streams->first_event_ns = time_ns;
	if (!has_role(stream, QP_ROLE_WATERMARK))
		streams->punctual_ns = time_ns;
	if (G_LIKELY(!streams->end_gaps->len) || awaits_first_packet(streams))
		return;
	for (guint i = 0; i < streams->end_gaps->len; i++) {
		struct qp_record *gap = &g_array_index(streams->end_gaps, struct qp_record, i);
		gap->time_ns = MAX(gap->time_ns, streams->first_event_ns);
		qp_model_add(streams->model, gap);
	}
	g_array_set_size(streams->end_gaps, 0);
}

uint64_t qp_streams_horizon(const struct qp_streams *streams, int64_t from_origin_ns)
{
	const struct qp_stream slowest = { .skew_ns = streams->least_skew_ns };
	uint64_t horizon_ns = qp_stream_time(&slowest, from_origin_ns) - 1;
	if (streams->late_count)
		horizon_ns = MIN(horizon_ns, streams->watermark_ns);
	QP_FOR_EACH(const struct qp_stream, stream, streams->undecided)
		horizon_ns = MIN(horizon_ns, stream->last_ns - (stream->last_ns > 0));
	return horizon_ns;
}
