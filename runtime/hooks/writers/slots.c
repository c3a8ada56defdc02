#include "runtime/hooks/writers/slots.h"

#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/writers/encoder.h"

#define FRAME_ROOM 64
#define MAX_STACK_ROOM (20 * 1024)

static uint32_t define(struct qp_thread *thread, uintptr_t function)
{
	if (!thread->slot_count) {
		qp_encode(thread, QP_PACKED_FORGET, NULL, 0, NULL);
		thread->slot_module = NULL;
	}
	const char *label = qp_labels_text(function);
	if (label) {
		qp_encode(thread, QP_PACKED_LABEL, NULL, 0, label);
		return thread->slot_count++;
	}
	const struct qp_module *module = qp_modules_find(function);
	uintptr_t bias = module ? module->bias : 0;
	if (module != thread->slot_module)
		qp_encode(thread, QP_PACKED_IN_MODULE,
			  QP_NUMBERS(module ? module->identity.key : 0, bias), NULL);
	thread->slot_module = module;
	qp_encode(thread, QP_PACKED_FUNCTION, QP_NUMBERS(function - bias), NULL);
	return thread->slot_count++;
}

uint32_t qp_slots_of(struct qp_thread *thread, uintptr_t function)
{
	if (!thread->chunk)
		return define(thread, function);
	struct qp_known *known = qp_known_get(thread, function);
	if (!known->slot_plus_one)
		known->slot_plus_one = define(thread, function) + 1;
	/* A function that was first met in a list of open calls may not be told yet. */
	if (known->is_emitted && !known->is_hidden && !known->is_timed)
		known->quick = qp_packed_enter_code(known->slot_plus_one - 1);
	return known->slot_plus_one - 1;
}

static const struct qp_frame *find_unlisted(const struct qp_stack *stack, size_t *room)
{
	const struct qp_frame *frame = stack->top;
	*room = 4 * QP_PACKED_RECORD_ROOM + QP_SLOT_ROOM;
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

const struct qp_frame *qp_slots_last_unlisted(const struct qp_stack *stack)
{
	size_t room;
	return find_unlisted(stack, &room);
}

size_t qp_slots_context_room(const struct qp_thread *thread)
{
	size_t room;
	find_unlisted(&thread->stack, &room);
	return room;
}

static uint32_t count_inherited(const struct qp_stack *stack)
{
	uint32_t count = 0;
	for (const struct qp_frame *frame = stack->frames;
	     frame++ < stack->top && frame->flags & QP_FRAME_INHERITED;)
		count += !(frame->flags & QP_FRAME_HIDDEN);
	return count;
}

static void encode_stack(struct qp_thread *thread)
{
	const struct qp_stack *stack = &thread->stack;
	for (const struct qp_frame *frame = qp_slots_last_unlisted(stack); frame++ < stack->top;)
		if (!(frame->flags & QP_FRAME_HIDDEN))
			qp_encode(thread, QP_PACKED_FRAME,
				  QP_NUMBERS(qp_slots_of(thread, frame->function)), NULL);
	qp_encode_now(thread, QP_PACKED_STACK,
		      QP_NUMBERS(qp_stack_depth(stack), thread->is_in_gap ? thread->intact : 0,
				 count_inherited(stack)));
}

void qp_slots_encode_context(struct qp_thread *thread)
{
	if (thread->chunk)
		qp_encode_anchor(thread);
	if (QP_LOAD(qp_process.has_sites))
		qp_encode(thread, QP_PACKED_BUDGET, QP_NUMBERS(thread->settings->budget), NULL);
	if (thread->has_fibers)
		qp_encode_now(thread, QP_PACKED_FIBER, QP_NUMBERS(thread->emitted_fiber));
	if (thread->stack.id == thread->emitted_fiber)
		encode_stack(thread);
}
