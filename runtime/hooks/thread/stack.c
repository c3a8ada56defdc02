#include "runtime/hooks/thread/stack.h"

#include <string.h>

#include "runtime/hooks/thread/slab.h"

#define FIRST_CAPACITY 128
#define FIRST_FIBER_CAPACITY 8

_Static_assert(sizeof(struct qp_stack) <= QP_SLAB_LEAST, "a stored stack takes the least piece");
_Static_assert(!(sizeof(struct qp_frame) & (sizeof(struct qp_frame) - 1)), "frames fill a piece");

static struct qp_frame no_frames[1] = { { .sp = UINTPTR_MAX } };

void qp_stack_init(struct qp_stack *stack, uint64_t id)
{
	*stack = (struct qp_stack){ no_frames, .frames = no_frames, .capacity = 1, .id = id };
}

static void free_frames(struct qp_frame *frames, uint32_t capacity)
{
	if (frames != no_frames)
		qp_slab_give_back(frames, capacity * sizeof(*frames));
}

void qp_stack_deinit(struct qp_stack *stack)
{
	struct qp_stack *stored = stack->stored, empty;
	struct qp_frame *frames = stack->frames;
	uint32_t capacity = stack->capacity;
	qp_stack_init(&empty, stack->id);
	empty.memory = stack->memory;
	empty.is_memory_known = stack->is_memory_known;
	qp_stack_move(stack, &empty);
	free_frames(frames, capacity);
	if (stored)
		qp_slab_give_back(stored, QP_SLAB_LEAST);
}

uint64_t qp_stack_new_id(void)
{
	static uint64_t count;
	return QP_ADD(count, 1);
}

bool qp_stack_reserve(struct qp_stack *stack)
{
	size_t height = (size_t)(stack->top - stack->frames);
	if (height + 1 < stack->capacity)
		return true;
	if (stack->capacity >= QP_MAX_FRAMES)
		return false;
	struct qp_stack grown = *stack;
	grown.capacity = QP_MAX(2 * stack->capacity,
				stack->id == QP_OWN_STACK ? FIRST_CAPACITY : FIRST_FIBER_CAPACITY);
	grown.frames = qp_slab_take(grown.capacity * sizeof(*grown.frames));
	if (!grown.frames)
		return false;
	memcpy(grown.frames, stack->frames, (height + 1) * sizeof(*grown.frames));
	grown.top = grown.frames + height;

	struct qp_frame *frames = stack->frames;
	uint32_t capacity = stack->capacity;
	qp_stack_move(stack, &grown);
	free_frames(frames, capacity);
	return true;
}

void qp_stack_move(struct qp_stack *to, const struct qp_stack *from)
{
	size_t before = offsetof(struct qp_stack, is_torn), after = before + sizeof(to->is_torn);
	to->is_torn = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	memcpy(to, from, before);
	memcpy((char *)to + after, (const char *)from + after, sizeof(*to) - after);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	to->is_torn = false;
}

struct qp_stack *qp_stack_store(struct qp_stack *stack)
{
	if (!stack->stored)
		stack->stored = qp_slab_take(QP_SLAB_LEAST);
	if (stack->stored)
		*stack->stored = *stack;
	return stack->stored;
}

void qp_stack_repair(struct qp_stack *stack)
{
	/* As a fiber that lies nowhere, it gives way to the true stack at the next event. */
	if (stack->is_torn)
		qp_stack_init(stack, qp_stack_new_id());
	stack->hidden = stack->signal_frames = 0;
	for (const struct qp_frame *frame = stack->top; frame > stack->frames; frame--) {
		stack->hidden += !!(frame->flags & QP_FRAME_HIDDEN);
		stack->signal_frames += !!(frame->flags & QP_FRAME_ON_SIGNAL_STACK);
	}
}

void qp_stack_mark_inherited(struct qp_stack *stack)
{
	for (struct qp_frame *frame = stack->top; frame > stack->frames; frame--)
		frame->flags |= QP_FRAME_INHERITED;
}

struct qp_frame *qp_stack_frame_at(const struct qp_stack *stack, uintptr_t sp)
{
	struct qp_frame *frame = stack->top;
	if (stack->signal_frames && !qp_range_has(qp_signal_stack(), sp))
		for (uint32_t left = stack->signal_frames; left && frame > stack->frames; frame--)
			left -= !!(frame->flags & QP_FRAME_ON_SIGNAL_STACK);
	while (frame->sp < sp)
		frame--;
	return frame;
}

struct qp_fit qp_stack_fit(const struct qp_stack *stack, uintptr_t sp)
{
	struct qp_range memory = stack->memory;
	struct qp_fit fit = { .size = memory.end - memory.begin };
	if (qp_range_has(memory, sp))
		return fit;
	fit.distance = stack->is_memory_known ? UINTPTR_MAX
		       : sp < memory.begin    ? memory.begin - sp
					      : sp - memory.end + 1;
	return fit;
}
