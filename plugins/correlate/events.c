#include "plugins/correlate/events.h"

#include "analyzer/output/labels.h"
#include "analyzer/output/tags.h"
#include "analyzer/store/profile.h"

/* Each field is a letter for its type and then its name: text, signed, unsigned or address. */
#define THREAD_FIELDS "thost", "spid", "stid", "tthread"
#define TIMES_FIELDS(prefix)                                                                       \
	"u" prefix "wall_ns", "u" prefix "running_ns", "u" prefix "ready_ns",                      \
		"u" prefix "blocked_ns", "u" prefix "unknown_ns"

static const struct {
	const char *name;
	const char *fields[32];
} layouts[] = {
	[QP_RESULT_CALL] = { "qprof:call",
			     { THREAD_FIELDS, "tfunction", "tmodule", "aaddress", "udepth",
			       "ucalls", "ucomplete", "ubegin_ns", TIMES_FIELDS(""),
			       TIMES_FIELDS("self_"), "umigrations", "uestimated", "ttags" } },
	[QP_RESULT_STATE] = { "qprof:thread_state",
			      { THREAD_FIELDS, "tstate", "ubegin_ns", "uduration_ns", "scpu",
				"swaker_tid", "tstack", "ustack_estimated" } },
	[QP_RESULT_MIGRATION] = { "qprof:migration",
				  { THREAD_FIELDS, "sfrom_cpu", "sto_cpu", "uready_ns", "tcause",
				    "tstack", "ustack_estimated" } },
};

static bt_field_class *create_field_class(bt_trace_class *trace_class, char type)
{
	if (type == 't')
		return bt_field_class_string_create(trace_class);
	if (type == 's')
		return bt_field_class_integer_signed_create(trace_class);
	bt_field_class *class = bt_field_class_integer_unsigned_create(trace_class);
	if (type == 'a')
		bt_field_class_integer_set_preferred_display_base(
			class, BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL);
	return class;
}

static void add_event_class(bt_trace_class *trace_class, bt_stream_class *stream_class,
			    enum qp_result_kind kind)
{
	bt_event_class *event_class = bt_event_class_create(stream_class);
	bt_field_class *payload = bt_field_class_structure_create(trace_class);
	for (const char *const *field = layouts[kind].fields; *field; field++) {
		bt_field_class *class = create_field_class(trace_class, **field);
		bt_field_class_structure_append_member(payload, *field + 1, class);
		bt_field_class_put_ref(class);
	}
	bt_event_class_set_name(event_class, layouts[kind].name);
	bt_event_class_set_payload_field_class(event_class, payload);
	bt_field_class_put_ref(payload);
	bt_event_class_put_ref(event_class);
}

bt_stream *qp_results_create_stream(bt_self_component *component)
{
	bt_trace_class *trace_class = bt_trace_class_create(component);
	bt_stream_class *stream_class = bt_stream_class_create(trace_class);
	bt_clock_class *clock = bt_clock_class_create(component);
	bt_clock_class_set_name(clock, "trace");
	bt_stream_class_set_default_clock_class(stream_class, clock);
	/* Stored by sink.ctf.fs, a stream with no timed packet makes babeltrace2 2.1 abort. */
	bt_stream_class_set_supports_packets(stream_class, BT_TRUE, BT_TRUE, BT_TRUE);
	for (enum qp_result_kind kind = 0; kind < QP_RESULT_KINDS; kind++)
		add_event_class(trace_class, stream_class, kind);
	bt_trace *trace = bt_trace_create(trace_class);
	bt_trace_set_name(trace, "qprof-correlated");
	bt_stream *stream = bt_stream_create(stream_class, trace);
	bt_trace_put_ref(trace);
	bt_clock_class_put_ref(clock);
	bt_stream_class_put_ref(stream_class);
	bt_trace_class_put_ref(trace_class);
	return stream;
}

/* Fills a payload's fields in their order. */
struct filler {
	bt_field *payload;
	uint64_t next;
	struct qp_symbolizer *symbolizer;
};

static bt_field *next_field(struct filler *filler)
{
	return bt_field_structure_borrow_member_field_by_index(filler->payload, filler->next++);
}

static void put_text(struct filler *filler, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
	bt_field_string_set_value(next_field(filler), valid);
}

static void put_signed(struct filler *filler, int64_t value)
{
	bt_field_integer_signed_set_value(next_field(filler), value);
}

static void put_unsigned(struct filler *filler, uint64_t value)
{
	bt_field_integer_unsigned_set_value(next_field(filler), value);
}

static void put_thread(struct filler *filler, const struct qp_thread *thread)
{
	put_signed(filler, thread->pid);
	put_signed(filler, thread->tid);
	put_text(filler, thread->name);
}

static void put_times(struct filler *filler, const struct qp_times *times)
{
	put_unsigned(filler, qp_times_wall(times));
	for (int state = 0; state < QP_STATE_COUNT; state++)
		put_unsigned(filler, times->ns[state]);
}

static void put_stack(struct filler *filler, const struct qp_stack *stack)
{
	g_autofree char *text = qp_stack_text(filler->symbolizer, stack);
	put_text(filler, text);
}

static void put_call(struct filler *filler, const struct qp_call *call, uint64_t count)
{
	put_thread(filler, call->thread);
	put_text(filler, qp_symbolizer_name(filler->symbolizer, call->function));
	put_text(filler, call->function->module ? call->function->module->path : NULL);
	put_unsigned(filler, call->function->address);
	put_unsigned(filler, call->depth);
	put_unsigned(filler, count);
	put_unsigned(filler, call->complete);
	put_unsigned(filler, call->begin_ns);
	put_times(filler, &call->total);
	put_times(filler, &call->self);
	put_unsigned(filler, call->migrations);
	put_unsigned(filler, call->estimated);
	g_autofree char *tags = qp_tags_text(call->tags);
	put_text(filler, tags);
}

static void put_state(struct filler *filler, const struct qp_span *span)
{
	put_thread(filler, span->thread);
	put_text(filler, qp_state_name(span->state));
	put_unsigned(filler, span->begin_ns);
	put_unsigned(filler, span->end_ns - span->begin_ns);
	put_signed(filler, span->cpu);
	put_signed(filler, span->cause.waker ? span->cause.waker->tid : 0);
	put_stack(filler, span->stack);
	put_unsigned(filler, span->stack_is_estimated);
}

static void put_migration(struct filler *filler, const struct qp_migration *migration)
{
	put_thread(filler, migration->thread);
	put_signed(filler, migration->from_cpu);
	put_signed(filler, migration->to_cpu);
	put_unsigned(filler, migration->ready_ns);
	put_text(filler, qp_migration_cause_name(migration->cause));
	put_stack(filler, migration->stack);
	put_unsigned(filler, migration->stack_is_estimated);
}

bt_message *qp_result_to_message(const struct qp_result *result, bt_self_message_iterator *iterator,
				 const bt_packet *packet, struct qp_symbolizer *symbolizer)
{
	const bt_event_class *class = bt_stream_class_borrow_event_class_by_index_const(
		bt_stream_borrow_class_const(bt_packet_borrow_stream_const(packet)), result->kind);
	bt_message *message = bt_message_event_create_with_packet_and_default_clock_snapshot(
		iterator, class, packet, result->time_ns);
	struct filler filler = {
		bt_event_borrow_payload_field(bt_message_event_borrow_event(message)), 0, symbolizer
	};
	put_text(&filler, result->host);
	if (result->kind == QP_RESULT_CALL)
		put_call(&filler, &result->call.figures, result->call.count);
	else if (result->kind == QP_RESULT_STATE)
		put_state(&filler, &result->state);
	else
		put_migration(&filler, &result->migration);
	return message;
}
