#include "analyzer/input/packed_facts.h"

#include <string.h>

#include "tracepoints/packed/blocks.h"
#include "tracepoints/packed/notes.h"

static void learn_definition(struct qp_model *model, const struct qp_packed_record *record)
{
	char text[QP_PACKED_MAX_TEXT];
	qp_packed_parse_text(record, text);
	if (!record->numbers[0] || !*text)
		return;
	struct qp_module *module =
		qp_functions_module(qp_model_functions(model), record->numbers[0]);
	char *space = strchr(text, ' ');
	if (record->kind == QP_PACKED_SYMBOL) {
		qp_module_record_name(module, record->numbers[1], text);
	} else if (space) {
		*space = '\0';
		qp_module_describe(module, space + 1, *text ? text : NULL);
	}
}

/* A measurement can only be disturbed upwards. */
static void learn_cost(uint64_t *known_ps, uint64_t measured_ps)
{
	if (measured_ps && (!*known_ps || measured_ps < *known_ps))
		*known_ps = measured_ps;
}

static void learn_clock(struct qp_model *model, const uint64_t *numbers)
{
	uint64_t clock = numbers[0];
	static const char *const names[] = {
		[QP_CLOCK_COUNTER] = "cycle counter",
		[QP_CLOCK_MONOTONIC] = "real-time clock (elapsed time)",
		[QP_CLOCK_PROCESS_CPU] = "process CPU-time clock",
		[QP_CLOCK_LTTNG] = "LTTng's clock",
	};
	struct qp_facts *facts = qp_model_facts(model);
	if (clock < G_N_ELEMENTS(names))
		facts->clock = g_intern_static_string(names[clock]);
	learn_cost(&facts->costs.call_ps, numbers[1]);
	learn_cost(&facts->costs.excluded_ps, numbers[2]);
	if (clock == QP_CLOCK_PROCESS_CPU)
		qp_model_note(model, "With QPROF_METHOD=3 every time is the CPU time of the whole "
				     "process, which cannot be split into states.");
}

static void learn_note(struct qp_model *model, uint64_t note)
{
	qp_model_facts(model)->is_filtered |= note == QP_NOTE_FILTERED;
	const char *text = qp_packed_note_text(note);
	if (text)
		qp_model_note(model, "%s", text);
}

static void learn_budget(struct qp_model *model, uint64_t budget)
{
	struct qp_facts *facts = qp_model_facts(model);
	void (*look_ahead)(void *, struct qp_model *) = facts->look_ahead;
	facts->has_sites = true;
	if (!budget || !look_ahead)
		return;
	facts->look_ahead = NULL;
	look_ahead(facts->look_ahead_data, model);
}

static void learn_drop(struct qp_model *model, const uint64_t *numbers)
{
	struct qp_functions *functions = qp_model_functions(model);
	if (!numbers[0])
		return;
	struct qp_module *module = qp_functions_module(functions, numbers[0]);
	qp_functions_drop(functions, qp_functions_code(functions, module, numbers[1], 0),
			  (struct qp_drop){ .calls = numbers[2], .mean_ns = numbers[3] });
}

void qp_packed_learn(struct qp_model *model, const struct qp_packed_record *record)
{
	if (record->kind == QP_PACKED_MODULE || record->kind == QP_PACKED_SYMBOL)
		learn_definition(model, record);
	else if (record->kind == QP_PACKED_CLOCK)
		learn_clock(model, record->numbers);
	else if (record->kind == QP_PACKED_NOTE)
		learn_note(model, record->numbers[0]);
	else if (record->kind == QP_PACKED_BUDGET)
		learn_budget(model, record->numbers[0]);
	else if (record->kind == QP_PACKED_DROPPED)
		learn_drop(model, record->numbers);
}

void qp_packed_read_definitions(struct qp_model *model, const char *bytes, size_t size)
{
	const uint8_t *at = (const uint8_t *)bytes, *end = at + size;
	struct qp_packed_record record;
	while ((at = memchr(at, QP_PACKED_DEFINITION, (size_t)(end - at))) &&
	       (at = qp_packed_parse_record(at, end, &record)))
		qp_packed_learn(model, &record);
}

void qp_packed_note_damage(struct qp_model *model)
{
	qp_model_facts(model)->damaged = true;
	qp_model_note(model, "Some function records are damaged and were left out; their time is "
			     "unknown, and their calls are not counted.");
}

void qp_packed_describe(struct qp_model *model, struct qp_record thread, uint32_t flags)
{
	if (flags & QP_BATCH_SELF_SOURCE)
		qp_model_use_scheduler(model, QP_SCHEDULER_SELF);
	thread.kind = flags & QP_BATCH_OWN_NAME ? QP_RECORD_NAME : QP_RECORD_DESCRIBE;
	if (thread.name && !*thread.name)
		thread.name = NULL;
	qp_model_add(model, &thread);
}
