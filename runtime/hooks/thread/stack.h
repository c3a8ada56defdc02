/* The hooks' own copy of a thread's or a fiber's open calls. */
#pragma once
#include "runtime/hooks/system/system.h"

#define QP_FIRST_CAPACITY 128
#define QP_MAX_FRAMES (1 << 20)
#define QP_OWN_STACK 0
/* A fiber gets its id with its first event, so that one with none costs nothing. */
#define QP_UNNAMED_FIBER UINT64_MAX

/* A frame with no flag is an ordinary recorded call. */
enum qp_frame_flag {
	QP_FRAME_HIDDEN = 1,
	QP_FRAME_BLOCK = 2,
	QP_FRAME_ON_SIGNAL_STACK = 4, /* the first there, if that lies above the thread's stack */
	QP_FRAME_THROWN_FROM = 8,     /* an exit now comes from an exception's clean-up code */
	QP_FRAME_TIMED = 16,
	QP_FRAME_INHERITED = 32, /* it was open in the parent at a fork */
};

struct qp_frame {
	uintptr_t function;
	uintptr_t sp;
	uint32_t flags;
	uint64_t slow_at_ns; /* if it is timed */
};

struct qp_stack {
	struct qp_frame *top;
	struct qp_frame *frames; /* the first is no call, and lies above every stack pointer */
	uint32_t capacity;
	uint32_t hidden;   /* frames */
	uint32_t overflow; /* calls open above the last frame */
	uint32_t signal_frames;
	uint64_t id;
	struct qp_range memory; /* a fiber's stack, where it is known */
};

/* Takes no memory until the first push. */
void qp_stack_init(struct qp_stack *stack, uint64_t id);
void qp_stack_deinit(struct qp_stack *stack);
/* Makes room for one more frame. False past the limit. */
bool qp_stack_reserve(struct qp_stack *stack);

static inline bool qp_stack_is_empty(const struct qp_stack *stack)
{
	return stack->top == stack->frames;
}

/* Without the hidden calls. */
static inline uint32_t qp_stack_depth(const struct qp_stack *stack)
{
	return (uint32_t)(stack->top - stack->frames) - stack->hidden;
}

static inline void qp_stack_push(struct qp_stack *stack, struct qp_frame frame)
{
	stack->top[1] = frame;
	stack->top++;
	stack->hidden += !!(frame.flags & QP_FRAME_HIDDEN);
	stack->signal_frames += !!(frame.flags & QP_FRAME_ON_SIGNAL_STACK);
}

static inline void qp_stack_pop(struct qp_stack *stack)
{
	stack->hidden -= !!(stack->top->flags & QP_FRAME_HIDDEN);
	stack->signal_frames -= !!(stack->top->flags & QP_FRAME_ON_SIGNAL_STACK);
	stack->top--;
}
