#include "runtime/hooks/thread/stack.h"

static struct qp_frame no_frames[1] = { { .sp = UINTPTR_MAX } };

void qp_stack_init(struct qp_stack *stack, uint64_t id)
{
	*stack = (struct qp_stack){ no_frames, no_frames, .capacity = 1, .id = id };
}

void qp_stack_deinit(struct qp_stack *stack)
{
	struct qp_stack old = *stack;
	qp_stack_init(stack, old.id);
	stack->memory = old.memory;
	if (old.frames != no_frames)
		qp_unmap(old.frames, old.capacity * sizeof(*old.frames));
}

bool qp_stack_reserve(struct qp_stack *stack)
{
	size_t height = (size_t)(stack->top - stack->frames), size = sizeof(struct qp_frame);
	if (height + 1 < stack->capacity)
		return true;
	if (stack->capacity >= QP_MAX_FRAMES)
		return false;
	uint32_t capacity = QP_MAX(2 * stack->capacity, QP_FIRST_CAPACITY);
	uint64_t mask = qp_signals_block();
	struct qp_frame *frames =
		stack->frames == no_frames
			? qp_allocate(capacity * size)
			: qp_remap(stack->frames, stack->capacity * size, capacity * size);
	if (frames) {
		frames[0] = no_frames[0];
		stack->frames = frames;
		stack->top = frames + height;
		stack->capacity = capacity;
	}
	qp_signals_restore(mask);
	return frames;
}
