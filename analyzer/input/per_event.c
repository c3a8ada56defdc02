/* The dialect of qprof:*, with one tracepoint for each entry and exit. */
#include "analyzer/input/dialect.h"
#include "analyzer/input/packed_facts.h"
#include "analyzer/input/packed_reader.h"
#include "tracepoints/functions/provider.h"

/* Every handler of a thread's event lists these fields first. */
#define ORIGIN "pid", "tid", "pid_ns"
enum {
	PID,
	TID,
	PID_NS,
	OWN_FIELDS
};

static struct qp_record record_of(const struct qp_event *event, enum qp_record_kind kind)
{
	struct qp_record record = qp_event_record(event, kind);
	record.thread = (struct qp_thread_id){ (int32_t)qp_event_integer(event, PID),
					       (int32_t)qp_event_integer(event, TID),
					       (uint64_t)qp_event_integer(event, PID_NS) };
	return record;
}

/* Its thread is not known, so it counts as a loss in its stream. */
static void lose_event(const struct qp_event *event)
{
	struct qp_record gap = qp_event_record(event, QP_RECORD_FUNCTION_GAP);
	gap.until_ns = event->time_ns + 1;
	qp_model_add(event->model, &gap);
	qp_packed_note_damage(event->model);
}

static void handle_function(const struct qp_event *event)
{
	enum {
		ADDRESS = OWN_FIELDS,
		MODULE,
		OFFSET,
		DEPTH,
		CHECKSUM
	};
	struct qp_record record = record_of(event, QP_RECORD_STEP);
	const struct qp_call_event call = {
		.address = (uint64_t)qp_event_integer(event, ADDRESS),
		.module = (uint64_t)qp_event_integer(event, MODULE),
		.offset = (uint32_t)qp_event_integer(event, OFFSET),
		.depth = (uint32_t)qp_event_integer(event, DEPTH),
		.origin = { record.thread.pid, record.thread.tid,
			    .pid_ns = (uint32_t)record.thread.pid_ns },
	};
	if (qp_event_has(event, CHECKSUM) &&
	    qp_event_integer(event, CHECKSUM) !=
		    qp_call_checksum(&call, event->tag == QP_STEP_EXIT)) {
		lose_event(event);
		return;
	}
	struct qp_functions *functions = qp_model_functions(event->model);
	struct qp_module *module = call.module ? qp_functions_module(functions, call.module) : NULL;
	record.single.kind = event->tag;
	record.single.depth_plus_one = call.depth + 1;
	record.single.function = qp_functions_code(
		functions, module, module ? call.offset : call.address, call.address);
	qp_model_add(event->model, &record);
}

static void handle_label(const struct qp_event *event)
{
	enum {
		NAME = OWN_FIELDS,
		DEPTH,
		VALUE
	};
	struct qp_record record = record_of(event, QP_RECORD_STEP);
	record.single.kind = event->tag;
	if (qp_event_has(event, DEPTH))
		record.single.depth_plus_one = (uint32_t)qp_event_integer(event, DEPTH) + 1;
	record.single.function =
		qp_functions_label(qp_model_functions(event->model), qp_event_text(event, NAME));
	record.single.counter_value = qp_event_real(event, VALUE);
	qp_model_add(event->model, &record);
}

static void handle_tag(const struct qp_event *event)
{
	enum {
		NAME = OWN_FIELDS,
		NUMBER,
		TEXT
	};
	struct qp_tag tag = { qp_event_text(event, NAME),
			      .number = qp_event_integer(event, NUMBER) };
	if (qp_event_has(event, TEXT))
		tag.text = qp_event_text(event, TEXT);
	struct qp_record record = record_of(event, QP_RECORD_STEP);
	record.single.kind = QP_STEP_TAG;
	record.single.tags = NULL;
	qp_tags_set(&record.single.tags, &tag);
	qp_model_add(event->model, &record);
}

static void handle_thread(const struct qp_event *event)
{
	enum {
		VERSION = OWN_FIELDS,
		FLAGS,
		NAME
	};
	struct qp_facts *facts = qp_model_facts(event->model);
	struct qp_record record = record_of(event, QP_RECORD_DESCRIBE);
	record.name = qp_event_text(event, NAME);
	if (!facts->clock)
		qp_packed_learn(event->model,
				&(struct qp_packed_record){ QP_PACKED_CLOCK,
							    .numbers = { QP_CLOCK_LTTNG } });
	if (qp_event_is_readable(event, VERSION, QP_PACKED_VERSION))
		qp_packed_describe(event->model, record, (uint32_t)qp_event_integer(event, FLAGS));
}

static void handle_records(const struct qp_event *event)
{
	enum {
		VERSION = OWN_FIELDS,
		FLAGS,
		DATA
	};
	size_t size = 0;
	const char *data = qp_event_string(event, DATA, &size);
	if (!data || !qp_event_is_readable(event, VERSION, QP_PACKED_VERSION))
		return;
	struct qp_packed_decoder *decoder =
		qp_packed_decoder_create(event->model, event->clock_offset_ns, event->time_ns);
	struct qp_record record = record_of(event, QP_RECORD_STEPS);
	record.reader = qp_packed_reader_create(decoder, data, size,
						(uint32_t)qp_event_integer(event, FLAGS));
	qp_packed_decoder_release(decoder);
	qp_model_add(event->model, &record);
}

static struct qp_module *module_of(const struct qp_event *event)
{
	return qp_functions_module(qp_model_functions(event->model),
				   (uint64_t)qp_event_integer(event, 0));
}

static void handle_module(const struct qp_event *event)
{
	const char *build_id = qp_event_text(event, 1);
	qp_module_describe(module_of(event), qp_event_text(event, 2), *build_id ? build_id : NULL);
}

static void handle_symbol(const struct qp_event *event)
{
	if (*qp_event_text(event, 2))
		qp_module_record_name(module_of(event), (uint64_t)qp_event_integer(event, 1),
				      qp_event_text(event, 2));
}

#define FUNCTION_FIELDS { ORIGIN, "addr", "module", "offset", "depth", "checksum" }
#define LABEL_FIELDS { ORIGIN, "name", "depth", "value" }

static const struct qp_handler handlers[] = {
	{ "qprof:func_entry", handle_function, FUNCTION_FIELDS, QP_STEP_ENTER, QP_ROLE_FUNCTION },
	{ "qprof:func_exit", handle_function, FUNCTION_FIELDS, QP_STEP_EXIT, QP_ROLE_FUNCTION },
	{ "qprof:block_begin", handle_label, LABEL_FIELDS, QP_STEP_ENTER, QP_ROLE_FUNCTION },
	{ "qprof:block_end", handle_label, LABEL_FIELDS, QP_STEP_EXIT, QP_ROLE_FUNCTION },
	{ "qprof:mark", handle_label, LABEL_FIELDS, QP_STEP_MARK, QP_ROLE_OTHER },
	{ "qprof:counter", handle_label, LABEL_FIELDS, QP_STEP_COUNTER, QP_ROLE_OTHER },
	{ "qprof:tag_int", handle_tag, .fields = { ORIGIN, "name", "value", "text" } },
	{ "qprof:tag_text", handle_tag, .fields = { ORIGIN, "name", "value", "text" } },
	{ "qprof:thread", handle_thread, .fields = { ORIGIN, "version", "flags", "name" } },
	{ "qprof:records", handle_records, .fields = { ORIGIN, "version", "flags", "data" } },
	{ "qprof:module", handle_module, .fields = { "module", "build_id", "path" } },
	{ "qprof:symbol", handle_symbol, .fields = { "module", "offset", "name" } },
	{ 0 },
};

static const struct qp_dialect per_event_dialect = { .handlers = handlers };
QP_DIALECT(per_event_dialect);
