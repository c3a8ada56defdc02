#include "runtime/hooks/writers/slots.h"

#include <string.h>

#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/names/patterns.h"
#include "runtime/hooks/writers/stream.h"

#define FRAME_ROOM 64
#define MAX_STACK_ROOM (20 * 1024)

void qp_slots_forget(struct qp_thread *thread)
{
	for (uint32_t i = 0; i < thread->known_count; i++)
		thread->known[thread->known_at[i]] = (struct qp_known){ 0 };
	thread->known_count = thread->slot_count = 0;
	thread->event_module = NULL;
}

void qp_slots_undefine(struct qp_thread *thread)
{
	for (uint32_t i = 0; i < thread->known_count; i++) {
		struct qp_known *known = &thread->known[thread->known_at[i]];
		known->quick = known->is_hidden ? QP_QUICK_HIDE : QP_QUICK_NOTHING;
		known->slot_plus_one = 0;
	}
	thread->slot_count = 0;
}

struct qp_known *qp_slots_know(struct qp_thread *thread, uintptr_t function)
{
	struct qp_known *known = qp_slots_probe(thread, function);
	if (known->function)
		return known;
	if (thread->known_count == QP_PACKED_SLOTS) {
		qp_slots_forget(thread);
		known = qp_slots_probe(thread, function);
	}
	struct qp_verdict verdict = qp_patterns_judge(thread->settings, function);
	thread->known_at[thread->known_count++] = (uint16_t)(known - thread->known);
	*known = (struct qp_known){
		.function = function,
		.quick = verdict.is_hidden ? QP_QUICK_HIDE : QP_QUICK_NOTHING,
		.is_hidden = verdict.is_hidden,
		.is_timed = verdict.slow_ns,
	};
	return known;
}

static uint32_t define(struct qp_thread *thread, uintptr_t function)
{
	if (!thread->slot_count) {
		qp_stream_write(thread, QP_PACKED_FORGET, NULL, 0, NULL);
		thread->slot_module = NULL;
	}
	const char *label = qp_labels_text(function);
	if (label) {
		qp_stream_write(thread, QP_PACKED_LABEL, NULL, 0, label);
		return thread->slot_count++;
	}
	const struct qp_module *module = qp_modules_find(function);
	uintptr_t bias = module ? module->bias : 0;
	if (module != thread->slot_module)
		qp_stream_write(thread, QP_PACKED_IN_MODULE,
				QP_NUMBERS(module ? module->key : 0, bias), NULL);
	thread->slot_module = module;
	qp_stream_write(thread, QP_PACKED_FUNCTION, QP_NUMBERS(function - bias), NULL);
	return thread->slot_count++;
}

uint32_t qp_slots_of(struct qp_thread *thread, uintptr_t function)
{
	if (!thread->chunk)
		return define(thread, function);
	struct qp_known *known = qp_slots_know(thread, function);
	if (!known->slot_plus_one)
		known->slot_plus_one = define(thread, function) + 1;
	/* A function that was first met in a list of open calls may not be told yet. */
	if (known->is_told && !known->is_hidden && !known->is_timed)
		known->quick = qp_packed_enter_code(known->slot_plus_one - 1);
	return known->slot_plus_one - 1;
}

static void tell_definition(struct qp_thread *thread, uint32_t *told_era, enum qp_packed_kind kind,
			    const uint64_t *numbers, size_t count, const char *text)
{
	qp_stream_prepare(thread, QP_PACKED_RECORD_ROOM + qp_packed_text_size(text));
	qp_stream_write(thread, kind, numbers, count, text);
	qp_stream_commit(thread);
	if (thread->chunk)
		QP_STORE(*told_era, thread->era);
}

void qp_slots_tell_name(struct qp_thread *thread, uintptr_t function)
{
	struct qp_module *module = qp_labels_text(function) ? NULL : qp_modules_find(function);
	if (!module)
		return;
	uint64_t offset = function - module->bias;
	struct qp_symbol symbol = qp_symbols_find(module->symbols, offset);
	bool tells_module = QP_LOAD(module->told_era) != thread->era;
	bool tells_symbol = symbol.name && QP_LOAD(*symbol.told_era) != thread->era &&
			    strnlen(symbol.name, QP_PACKED_MAX_TEXT) < QP_PACKED_MAX_TEXT;
	if (thread->route != QP_ROUTE_EVENTS) {
		if (tells_module)
			tell_definition(thread, &module->told_era, QP_PACKED_MODULE,
					QP_NUMBERS(module->key), module->description);
		if (tells_symbol)
			tell_definition(thread, symbol.told_era, QP_PACKED_SYMBOL,
					QP_NUMBERS(module->key, offset), symbol.name);
		return;
	}
	if (tells_module) {
		thread->provider->module(&thread->origin, module->key, module->build_id,
					 module->path);
		QP_STORE(module->told_era, thread->era);
	}
	if (tells_symbol) {
		thread->provider->symbol(&thread->origin, module->key, offset, symbol.name);
		QP_STORE(*symbol.told_era, thread->era);
	}
}

/* Of a deep stack only the innermost calls are listed. Returns the frame below them. */
static const struct qp_frame *find_unlisted(const struct qp_stack *stack, size_t *room)
{
	const struct qp_frame *frame = stack->top;
	*room = QP_PACKED_RECORD_ROOM + QP_SLOT_ROOM;
	for (uint32_t left = QP_MIN(qp_stack_depth(stack), QP_PACKED_MAX_LISTED);
	     left && frame > stack->frames && *room < MAX_STACK_ROOM; frame--) {
		if (frame->flags & QP_FRAME_HIDDEN)
			continue;
		const char *label = qp_labels_text(frame->function);
		*room += FRAME_ROOM + (label ? qp_packed_text_size(label) : 0);
		left--;
	}
	return frame;
}

size_t qp_slots_stack_room(const struct qp_thread *thread)
{
	size_t room;
	find_unlisted(&thread->stack, &room);
	return room;
}

void qp_slots_list_stack(struct qp_thread *thread)
{
	size_t room;
	const struct qp_stack *stack = &thread->stack;
	for (const struct qp_frame *frame = find_unlisted(stack, &room); frame++ < stack->top;)
		if (!(frame->flags & QP_FRAME_HIDDEN))
			qp_stream_write(thread, QP_PACKED_FRAME,
					QP_NUMBERS(qp_slots_of(thread, frame->function)), NULL);
	qp_stream_write_now(
		thread, QP_PACKED_STACK,
		QP_NUMBERS(qp_stack_depth(stack), thread->is_in_gap ? thread->intact : 0));
}

void qp_slots_tell_stack(struct qp_thread *thread)
{
	size_t room;
	const struct qp_stack *stack = &thread->stack;
	for (const struct qp_frame *frame = find_unlisted(stack, &room); frame++ < stack->top;)
		if (!(frame->flags & QP_FRAME_HIDDEN))
			qp_slots_tell_name(thread, frame->function);
}
