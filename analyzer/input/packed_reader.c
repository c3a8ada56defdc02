#include "analyzer/input/packed_reader.h"

#include <string.h>

#include "analyzer/input/packed_facts.h"
#include "tracepoints/packed/blocks.h"

/* Zeroes after the bytes, so that the loop over calls needs no test for their end. */
#define PADDING 4
#define MOST_STEPS_A_RECORD 5

struct qp_packed_decoder {
	struct qp_model *model;
	uint64_t clock_offset_ns;
	uint64_t anchor_ns, rate, ticks;
	struct qp_module *module;
	uint64_t bias;
	GPtrArray *slots, *listed; /* of struct qp_function */
	bool is_lost;              /* after damage, until a chunk begins */
	bool has_stack;            /* of before a gap, which calls can have lasted through */

	/* For the chunk index. A chunk is plain while it has held nothing of lasting effect. */
	struct qp_chunk_id chunk, previous_chunk;
	bool is_plain, previous_is_plain;
	uint64_t cpu_plus_one;
};

struct reader {
	struct qp_step_reader base;
	struct qp_packed_decoder *decoder;
	uint32_t flags;
	const uint8_t *at, *end;
	union {
		struct qp_step_stack stack;
		struct qp_step_folded folded;
		struct qp_step_counter counter;
		struct {
			struct qp_tag tag;
			char tag_text[QP_PACKED_MAX_TAG_TEXT + 1];
		};
	};
	struct qp_chunk_id place;
	bool has_payload; /* in the steps so far: no other may follow in this read */
	bool has_excluded;
	uint8_t bytes[];
};

struct qp_packed_decoder *qp_packed_decoder_create(struct qp_model *model, uint64_t clock_offset_ns,
						   uint64_t time_ns)
{
	struct qp_packed_decoder *decoder = g_rc_box_new(struct qp_packed_decoder);
	*decoder = (struct qp_packed_decoder){ model, clock_offset_ns, time_ns,
					       .slots = g_ptr_array_new(),
					       .listed = g_ptr_array_new() };
	return decoder;
}

static void clear_decoder(gpointer data)
{
	struct qp_packed_decoder *decoder = data;
	g_ptr_array_unref(decoder->slots);
	g_ptr_array_unref(decoder->listed);
}

void qp_packed_decoder_release(struct qp_packed_decoder *decoder)
{
	if (decoder)
		g_rc_box_release_full(decoder, clear_decoder);
}

/* Stops at anything but a call. Inlined, it would share its registers with the rare cases. */
G_GNUC_NO_INLINE static struct qp_step *read_calls(struct reader *reader, struct qp_step *step,
						   const struct qp_step *limit)
{
	struct qp_packed_decoder *decoder = reader->decoder;
	struct qp_function *const *slots = (struct qp_function *const *)decoder->slots->pdata;
	const uint32_t slot_count = decoder->slots->len;
	const uint64_t anchor_ns = decoder->anchor_ns, rate = decoder->rate;
	uint64_t ticks = decoder->ticks;
	const uint8_t *at = reader->at;
	/* An anchor lasts milliseconds, so the product of ticks and rate fits in 64 bits. */
	while (step < limit) {
		if (*at >= QP_PACKED_DIGIT) {
			ticks += *at++ & 63;
			*step++ = (struct qp_step){ anchor_ns +
							    (ticks * rate >> QP_PACKED_RATE_SHIFT),
						    .kind = QP_STEP_EXIT };
		} else if (G_LIKELY(*at >= QP_PACKED_ENTER)) {
			uint32_t slot = qp_packed_parse_slot(at);
			if (G_UNLIKELY(slot >= slot_count))
				break;
			ticks += at[2] & 63;
			at += 3;
			*step++ = (struct qp_step){ anchor_ns +
							    (ticks * rate >> QP_PACKED_RATE_SHIFT),
						    QP_STEP_ENTER, .function = slots[slot] };
		} else if (*at >= QP_PACKED_ADVANCE) {
			ticks += qp_packed_parse_advance(at);
			at += 2;
		} else {
			break;
		}
	}
	decoder->ticks = ticks;
	reader->at = at;
	return step;
}

static uint64_t now_ns(const struct qp_packed_decoder *decoder)
{
	return decoder->anchor_ns + qp_packed_ticks_to_ns(decoder->ticks, decoder->rate);
}

static struct qp_function *function_in(const struct qp_packed_decoder *decoder, uint64_t slot)
{
	return slot < decoder->slots->len ? decoder->slots->pdata[slot] : NULL;
}

static bool add_slot(struct qp_packed_decoder *decoder, const struct qp_packed_record *record)
{
	struct qp_functions *functions = qp_model_functions(decoder->model);
	uint64_t offset = record->numbers[0];
	char name[QP_PACKED_MAX_TEXT];
	if (decoder->slots->len == QP_PACKED_SLOTS)
		return false;
	qp_packed_parse_text(record, name);
	g_ptr_array_add(decoder->slots,
			record->kind == QP_PACKED_LABEL
				? qp_functions_label(functions, name)
				: qp_functions_code(functions, decoder->module, offset,
						    offset + decoder->bias));
	return true;
}

/* The records that make no step. Returns false for damage. */
static bool absorb(struct qp_packed_decoder *decoder, const struct qp_packed_record *record)
{
	const uint64_t *numbers = record->numbers;
	switch (record->kind) {
	case QP_PACKED_FORGET:
		g_ptr_array_set_size(decoder->slots, 0);
		decoder->module = NULL;
		decoder->bias = 0;
		return true;
	case QP_PACKED_IN_MODULE:
		decoder->module = numbers[0]
					  ? qp_functions_module(qp_model_functions(decoder->model),
								numbers[0])
					  : NULL;
		decoder->bias = numbers[1];
		return true;
	case QP_PACKED_FUNCTION:
	case QP_PACKED_LABEL:
		return add_slot(decoder, record);
	case QP_PACKED_ANCHOR:
		decoder->anchor_ns = numbers[0] + decoder->clock_offset_ns;
		decoder->rate = numbers[1];
		decoder->ticks = 0;
		return numbers[0] <= INT64_MAX / 2;
	case QP_PACKED_SKIP:
		decoder->ticks += numbers[0];
		return numbers[0] <= UINT32_MAX;
	case QP_PACKED_FRAME:
		g_ptr_array_add(decoder->listed, function_in(decoder, numbers[0]));
		return function_in(decoder, numbers[0]) &&
		       decoder->listed->len <= QP_PACKED_MAX_LISTED;
	default:
		qp_packed_learn(decoder->model, record);
		return true;
	}
}

static struct qp_step *add_state(const struct reader *reader, struct qp_step *step,
				 enum qp_state state, uint64_t time_ns)
{
	if (reader->flags & QP_BATCH_SELF_SOURCE)
		*step++ = (struct qp_step){ time_ns, QP_STEP_STATE, .number = state };
	return step;
}

/* The amounts are measured; only their order within the interval is a convention. */
static struct qp_step *add_waits(const struct reader *reader, struct qp_step *step,
				 const uint64_t *numbers)
{
	static const enum qp_state states[] = { QP_UNKNOWN, QP_BLOCKED, QP_READY };
	const uint64_t end_ns = now_ns(reader->decoder), *amounts = numbers + 1;
	uint64_t left_ns = amounts[0] + amounts[1] + amounts[2];
	for (size_t i = 0; i < G_N_ELEMENTS(states); left_ns -= amounts[i++])
		if (amounts[i])
			step = add_state(reader, step, states[i], end_ns - MIN(left_ns, end_ns));
	if (numbers[0] && numbers[0] <= QP_MAX_CPUS)
		*step++ = (struct qp_step){ end_ns, QP_STEP_CPU, .number = numbers[0] - 1 };
	return add_state(reader, step, QP_RUNNING, end_ns);
}

static struct qp_step *add_stack(struct reader *reader, struct qp_step *step,
				 const struct qp_packed_record *record)
{
	const uint64_t *numbers = record->numbers;
	struct qp_packed_decoder *decoder = reader->decoder;
	if (numbers[0] < decoder->listed->len || numbers[0] > INT32_MAX)
		return NULL;
	reader->stack = (struct qp_step_stack){
		.depth = numbers[0],
		.intact = decoder->has_stack ? MIN(numbers[1], numbers[0]) : 0,
		.listed = decoder->listed->len,
		.functions = (struct qp_function *const *)decoder->listed->pdata,
		.inherited =
			record->count > 2 ? MIN(numbers[2], numbers[0]) : QP_UNKNOWN_INHERITANCE,
	};
	/* This keeps the array's contents. */
	decoder->listed->len = 0;
	decoder->has_stack = reader->has_payload = true;
	*step++ = (struct qp_step){ now_ns(decoder), QP_STEP_STACK, .stack = &reader->stack };
	return add_state(reader, step, QP_RUNNING, now_ns(decoder));
}

static struct qp_step *add_with_function(struct reader *reader, struct qp_step *step,
					 const struct qp_packed_record *record)
{
	const uint64_t *numbers = record->numbers, rate = reader->decoder->rate;
	struct qp_function *function = function_in(reader->decoder, numbers[0]);
	*step = (struct qp_step){ now_ns(reader->decoder), .function = function };
	if (record->kind == QP_PACKED_FOLDED) {
		uint64_t ns[5];
		for (size_t i = 0; i < G_N_ELEMENTS(ns); i++)
			ns[i] = qp_packed_ticks_to_ns(numbers[2 + i], rate);
		reader->folded =
			(struct qp_step_folded){ function, numbers[1], ns[0],      ns[1],     ns[2],
						 ns[3],    ns[4],      numbers[7], numbers[8] };
		step->kind = QP_STEP_FOLDED;
		step->folded = &reader->folded;
		reader->has_payload = true;
	} else if (record->kind == QP_PACKED_COUNTER) {
		reader->counter.label = function;
		memcpy(&reader->counter.value, &numbers[1], sizeof(reader->counter.value));
		step->kind = QP_STEP_COUNTER;
		step->counter = &reader->counter;
		reader->has_payload = true;
	} else {
		step->kind = record->kind == QP_PACKED_MARK ? QP_STEP_MARK : QP_STEP_EXIT;
	}
	return function ? step + 1 : NULL;
}

static struct qp_step *add_tag(struct reader *reader, struct qp_step *step,
			       const struct qp_packed_record *record)
{
	const struct qp_function *label = function_in(reader->decoder, record->numbers[0]);
	if (!label || label->kind != QP_FUNCTION_LABEL)
		return NULL;
	reader->tag = (struct qp_tag){ label->name, .number = (int64_t)record->numbers[1] };
	if (record->text) {
		char text[QP_PACKED_MAX_TEXT];
		qp_packed_parse_text(record, text);
		g_strlcpy(reader->tag_text, text, sizeof(reader->tag_text));
		reader->tag = (struct qp_tag){ label->name, .text = reader->tag_text };
	}
	reader->has_payload = true;
	*step = (struct qp_step){ now_ns(reader->decoder), QP_STEP_TAG, .tag = &reader->tag };
	return step + 1;
}

static struct qp_step *add_plain(const struct reader *reader, struct qp_step *step,
				 enum qp_step_kind kind, uint64_t number)
{
	*step = (struct qp_step){ now_ns(reader->decoder), kind, MIN(number, UINT32_MAX),
				  .value = number };
	return step + 1;
}

static bool has_lasting_effect(struct qp_packed_decoder *decoder,
			       const struct qp_packed_record *record)
{
	if (record->kind == QP_PACKED_WAITED && record->numbers[0]) {
		bool moved = record->numbers[0] != decoder->cpu_plus_one;
		decoder->cpu_plus_one = record->numbers[0];
		return moved;
	}
	switch (record->kind) {
	case QP_PACKED_MODULE:
	case QP_PACKED_SYMBOL:
	case QP_PACKED_NOTE:
	case QP_PACKED_GAP:
	case QP_PACKED_STOP:
	case QP_PACKED_THREAD_END:
	case QP_PACKED_FIBER:
	case QP_PACKED_FIBER_END:
		return true;
	case QP_PACKED_BUDGET:
	case QP_PACKED_TAG: /* the model heeds none from before its range */
		return false;
	default:
		return record->kind > QP_PACKED_EXCLUDED;
	}
}

/* A chunk's first stack makes up for the chunk before it, if it lists every call. */
static void index_chunks(struct qp_packed_decoder *decoder, const struct qp_packed_record *record)
{
	const struct qp_facts *facts = qp_model_facts(decoder->model);
	if (!facts->chunk_index || facts->skips_until_ns)
		return;
	if (has_lasting_effect(decoder, record))
		decoder->is_plain = decoder->previous_is_plain = false;
	if (record->kind != QP_PACKED_STACK)
		return;
	if (decoder->previous_is_plain && record->numbers[0] == decoder->listed->len)
		qp_chunk_index_add(facts->chunk_index, decoder->previous_chunk, now_ns(decoder));
	decoder->previous_is_plain = false;
}

/* What was noticed late gets the time of the step before it. */
static struct qp_step *add_late(struct qp_step *step, enum qp_step_kind kind, uint64_t number)
{
	*step = (struct qp_step){ 0, kind, MIN(number, UINT32_MAX), .value = number };
	return step + 1;
}

/* Returns the end of the steps, or NULL for damage. */
static struct qp_step *read_record(struct reader *reader, struct qp_step *step)
{
	struct qp_packed_record record;
	reader->at = qp_packed_parse_record(reader->at, reader->end, &record);
	if (!reader->at)
		return NULL;
	index_chunks(reader->decoder, &record);
	switch (record.kind) {
	case QP_PACKED_STACK:
		return add_stack(reader, step, &record);
	case QP_PACKED_WAITED:
		return add_waits(reader, step, record.numbers);
	case QP_PACKED_EXIT_UNSEEN:
	case QP_PACKED_FOLDED:
	case QP_PACKED_MARK:
	case QP_PACKED_COUNTER:
		return add_with_function(reader, step, &record);
	case QP_PACKED_TAG:
		return add_tag(reader, step, &record);
	case QP_PACKED_GAP:
		step = add_state(reader, step, QP_UNKNOWN, now_ns(reader->decoder));
		return add_plain(reader, step, QP_STEP_GAP, 0);
	case QP_PACKED_UNWIND:
		return record.numbers[1]
			       ? add_late(step, QP_STEP_UNWIND, record.numbers[0])
			       : add_plain(reader, step, QP_STEP_UNWIND, record.numbers[0]);
	case QP_PACKED_UNSEEN_SWITCH:
		return add_late(step, QP_STEP_UNSEEN_SWITCH, record.numbers[0]);
	case QP_PACKED_STALL:
		return add_plain(reader, step, QP_STEP_STALL, record.numbers[0]);
	case QP_PACKED_EXCLUDED:
		reader->has_excluded = true;
		return add_plain(reader, step, QP_STEP_EXCLUDED, record.numbers[0]);
	case QP_PACKED_STOP:
		return add_plain(reader, step, QP_STEP_STOP, 0);
	case QP_PACKED_THREAD_END:
		return add_plain(reader, step, QP_STEP_END, 0);
	case QP_PACKED_FIBER:
		return add_plain(reader, step, QP_STEP_FIBER, record.numbers[0]);
	case QP_PACKED_FIBER_END:
		return add_plain(reader, step, QP_STEP_FIBER_END, record.numbers[0]);
	default:
		return absorb(reader->decoder, &record) ? step : NULL;
	}
}

static struct qp_step *give_up(struct reader *reader, struct qp_step *step)
{
	qp_packed_note_damage(reader->decoder->model);
	reader->decoder->is_lost = true;
	reader->decoder->has_stack = reader->decoder->is_plain = false;
	reader->at = reader->end;
	step = add_state(reader, step, QP_UNKNOWN, 0);
	*step = (struct qp_step){ .kind = QP_STEP_GAP };
	return step + 1;
}

/* Their record has no time of its own, and the calls lie before the step that follows it. */
static void date_excluded_calls(struct qp_step *steps, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (steps[i - 1].kind == QP_STEP_EXCLUDED)
			steps[i - 1].time_ns = MAX(steps[i - 1].time_ns, steps[i].time_ns);
}

__attribute__((nonnull)) static size_t read_steps(struct qp_step_reader *base,
						  struct qp_step *steps, size_t capacity)
{
	struct reader *reader = (struct reader *)base;
	struct qp_step *step = steps, *limit = steps + capacity - MOST_STEPS_A_RECORD;
	if (reader->at == reader->bytes && reader->flags & QP_BATCH_BEGINS_CHUNK) {
		reader->decoder->previous_chunk = reader->decoder->chunk;
		reader->decoder->previous_is_plain = reader->decoder->is_plain;
		reader->decoder->chunk = reader->place;
		/* A thread's first chunk introduces it, and after a loss ends the gap. */
		reader->decoder->is_plain = reader->decoder->has_stack;
		reader->decoder->is_lost = false;
		g_ptr_array_set_size(reader->decoder->slots, 0);
		g_ptr_array_set_size(reader->decoder->listed, 0);
	}
	reader->has_payload = false;
	while (!reader->decoder->is_lost && !reader->has_payload) {
		step = read_calls(reader, step, limit);
		if (step >= limit || reader->at == reader->end)
			break;
		struct qp_step *next = read_record(reader, step);
		step = next ? next : give_up(reader, step);
	}
	if (reader->has_excluded)
		date_excluded_calls(steps, (size_t)(step - steps));
	return (size_t)(step - steps);
}

static void destroy_reader(struct qp_step_reader *base)
{
	struct reader *reader = (struct reader *)base;
	qp_packed_decoder_release(reader->decoder);
	g_free(reader);
}

struct qp_step_reader *qp_packed_reader_create(struct qp_packed_decoder *decoder, const char *bytes,
					       size_t size, uint32_t flags)
{
	struct reader *reader = g_malloc(sizeof(*reader) + size + PADDING);
	*reader = (struct reader){ { read_steps, destroy_reader },
				   g_rc_box_acquire(decoder),
				   flags,
				   reader->bytes,
				   .end = reader->bytes + size };
	memset(mempcpy(reader->bytes, bytes, size), 0, PADDING);
	return &reader->base;
}

void qp_packed_reader_set_place(struct qp_step_reader *reader, struct qp_chunk_id place)
{
	((struct reader *)reader)->place = place;
}
