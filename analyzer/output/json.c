#include "analyzer/output/json.h"

#include <inttypes.h>

#include "analyzer/output/scheduling.h"
#include "common/loops.h"

#define MAX_STACK_NAMES 1024

json_t *qp_json_text(const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
	return valid ? json_string_nocheck(valid) : json_null();
}

json_t *qp_json_count(uint64_t count)
{
	return json_integer((json_int_t)MIN(count, INT64_MAX));
}

json_t *qp_json_texts(const GPtrArray *texts)
{
	json_t *list = json_array();
	QP_FOR_EACH(const char, text, texts)
		json_array_append_new(list, qp_json_text(text));
	return list;
}

const char *qp_state_key(enum qp_state state)
{
	static const char *const keys[] = { "running_ns", "ready_ns", "blocked_ns", "unknown_ns" };
	return keys[state];
}

void qp_json_add_times(json_t *object, const struct qp_times *times)
{
	json_object_set_new(object, "wall_ns", qp_json_count(qp_times_wall(times)));
	for (int state = 0; state < QP_STATE_COUNT; state++)
		json_object_set_new(object, qp_state_key(state), qp_json_count(times->ns[state]));
}

void qp_json_add_faults(json_t *object, struct qp_faults faults)
{
	json_object_set_new(object, "page_faults", qp_json_count(faults.count));
	json_object_set_new(object, "major_faults", qp_json_count(faults.major));
}

json_t *qp_json_times(const struct qp_times *times)
{
	json_t *object = json_object();
	qp_json_add_times(object, times);
	return object;
}

json_t *qp_json_stack_end(struct qp_symbolizer *symbolizer, const struct qp_stack *stack,
			  size_t count)
{
	json_t *names = json_array();
	for (; stack && json_array_size(names) < count; stack = stack->caller)
		json_array_insert_new(
			names, 0, qp_json_text(qp_symbolizer_name(symbolizer, stack->function)));
	if (stack)
		json_array_insert_new(names, 0, json_sprintf("(%u more)", stack->depth));
	return names;
}

json_t *qp_json_stack(struct qp_symbolizer *symbolizer, const struct qp_stack *stack)
{
	return qp_json_stack_end(symbolizer, stack, MAX_STACK_NAMES);
}

static void add_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, qp_json_count(count));
}

json_t *qp_json_function(const struct qp_row *row)
{
	const struct qp_function *function = row->function;
	const struct qp_figures *figures = row->figures;
	const struct qp_durations *durations = &figures->durations;
	json_t *object =
		json_pack("{so ss so so so so}", "name", qp_json_text(function->name), "kind",
			  function->kind == QP_FUNCTION_LABEL ? "block" : "function", "module",
			  qp_json_text(function->module ? function->module->path : NULL), "file",
			  qp_json_text(function->file), "line",
			  function->line ? json_integer(function->line) : json_null(), "address",
			  json_sprintf("0x%" PRIx64, function->address));
	json_object_set_new(object, "short_name", qp_json_text(row->short_name));
	add_count(object, "calls", durations->count);
	add_count(object, "incomplete", figures->incomplete);
	json_object_set_new(object, "total", qp_json_times(&figures->total));
	json_object_set_new(object, "self", qp_json_times(&figures->self));
	add_count(object, "min_ns", durations->min_ns);
	add_count(object, "mean_ns", qp_durations_mean(durations));
	add_count(object, "p50_ns", qp_durations_percentile(durations, 50));
	add_count(object, "p99_ns", qp_durations_percentile(durations, 99));
	add_count(object, "max_ns", durations->max_ns);
	add_count(object, "migrations", figures->migrations);
	qp_json_add_faults(object, figures->faults);
	add_count(object, "page_fault_ns", figures->fault_ns);
	add_count(object, "samples", figures->samples);
	add_count(object, "self_samples", figures->self_samples);
	json_object_set_new(object, "estimated", json_boolean(qp_figures_are_estimated(figures)));
	add_count(object, "hooks_ns", (uint64_t)row->hooks_ns);
	add_count(object, "stalled_ns", MIN(figures->stalled_ns, (uint64_t)row->hooks_ns));
	json_object_set_new(object, "inherited", json_boolean(function->inherited_from));
	if (function->unnamed_reason)
		json_object_set_new(object, "unnamed_reason",
				    qp_json_text(function->unnamed_reason));
	return object;
}

json_t *qp_json_percentiles(const struct qp_durations *durations)
{
	json_t *object = json_object();
	add_count(object, "count", durations->count);
	add_count(object, "p50_ns", qp_durations_percentile(durations, 50));
	add_count(object, "p99_ns", qp_durations_percentile(durations, 99));
	add_count(object, "max_ns", durations->max_ns);
	return object;
}

json_t *qp_json_thread(struct qp_symbolizer *symbolizer, const struct qp_thread *thread)
{
	json_t *object = json_pack("{si si so}", "pid", thread->pid, "tid", thread->tid, "name",
				   qp_json_text(thread->name));
	qp_json_add_times(object, &thread->times);
	add_count(object, "switches", thread->switches);
	add_count(object, "migrations", thread->migrations);
	json_object_set_new(object, "wakeup_latency",
			    thread->wakeup_latencies.count
				    ? qp_json_percentiles(&thread->wakeup_latencies)
				    : json_null());
	qp_json_add_faults(object, thread->faults);
	json_object_update_new(object, qp_scheduling_json(thread->policy, thread->priority));
	if (thread->pid_ns)
		add_count(object, "pid_ns", thread->pid_ns);
	if (thread->last_stack)
		json_object_set_new(object, "last_stack",
				    qp_json_stack(symbolizer, thread->last_stack));
	if (thread->process_end.is_known && thread->process_end.signal > 0)
		add_count(object, "signal", (uint64_t)thread->process_end.signal);
	return object;
}

static void write_value(struct qp_json_writer *writer, json_t *value)
{
	json_dumpf(value, writer->out, JSON_ENCODE_ANY);
	json_decref(value);
	writer->needs_comma = true;
}

static void end_list(struct qp_json_writer *writer)
{
	if (writer->in_list)
		fputs(writer->needs_comma ? "\n ]" : "]", writer->out);
	writer->in_list = false;
}

struct qp_json_writer qp_json_begin(FILE *out)
{
	fprintf(out, "{\"schema\": %d", QP_JSON_SCHEMA);
	return (struct qp_json_writer){ .out = out };
}

void qp_json_write(struct qp_json_writer *writer, const char *key, json_t *value)
{
	end_list(writer);
	fprintf(writer->out, ",\n \"%s\": ", key);
	write_value(writer, value);
}

void qp_json_begin_list(struct qp_json_writer *writer, const char *key)
{
	end_list(writer);
	fprintf(writer->out, ",\n \"%s\": [", key);
	writer->in_list = true;
	writer->needs_comma = false;
}

void qp_json_write_element(struct qp_json_writer *writer, json_t *value)
{
	fputs(writer->needs_comma ? ",\n  " : "\n  ", writer->out);
	write_value(writer, value);
}

void qp_json_end(struct qp_json_writer *writer)
{
	end_list(writer);
	fputs("}\n", writer->out);
}

void qp_json_write_members(struct qp_json_writer *writer, json_t *object)
{
	const char *key;
	json_t *value;
	json_object_foreach(object, key, value)
	{
		if (!json_is_array(value)) {
			qp_json_write(writer, key, json_incref(value));
			continue;
		}
		qp_json_begin_list(writer, key);
		for (size_t i = 0; i < json_array_size(value); i++)
			qp_json_write_element(writer, json_incref(json_array_get(value, i)));
	}
	json_decref(object);
}
