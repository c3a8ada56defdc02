/*
 * The hooks' own copy of the open calls on one stack, a thread's or a fiber's, and where that stack
 * lies. One thread at a time owns it.
 */
#pragma once
#include "runtime/hooks/system/system.h"

#define QP_MAX_FRAMES (1 << 20)
#define QP_OWN_STACK 0

/* A frame with no flag is an ordinary recorded call. */
enum qp_frame_flag {
	QP_FRAME_HIDDEN = 1,
	QP_FRAME_BLOCK = 2,
	QP_FRAME_ON_SIGNAL_STACK = 4, /* the first there, if that lies above the thread's stack */
	QP_FRAME_THROWN_FROM = 8,     /* an exit now comes from an exception's clean-up code */
	QP_FRAME_TIMED = 16,
	QP_FRAME_INHERITED = 32,    /* it was open in the parent at a fork */
	QP_FRAME_IN_COROUTINE = 64, /* a block whose scope can be suspended */
	QP_FRAME_SITE = 128,        /* from a patched site, whose exit may never come */
	QP_FRAME_BUDGETED = 256,    /* such a call that spends the overhead budget */
	QP_FRAME_HAS_TAILS = 512,   /* such a call whose `tails` are set */
};

/* Such a block's flags also hold the low bits of the address where it began, from this bit up. */
#define QP_FRAME_SITE_SHIFT 12

/* The tail calls that a call and those below it have made as plain ones. */
struct qp_held_tails {
	uint16_t chain; /* how many calls in a row have made one, up to this */
	uint16_t size;  /* the stack that all of them take, in units of QP_TAIL_FRAME_SIZE */
};

struct qp_frame {
	uintptr_t function;
	uintptr_t sp;
	uint32_t flags;
	union {
		uint32_t scope; /* of a block: the number that ends it, or 0 if none does */
		struct qp_held_tails tails;
	};
	union {
		uint64_t slow_at_ns;  /* if it is timed */
		uint64_t begin_ticks; /* if it is budgeted */
	};
};

struct qp_stack {
	struct qp_frame *top;
	/* An event with a stack pointer in here belongs to this stack. See qp_stack_reaches(). */
	uintptr_t reach_begin, reach_size;
	struct qp_frame *frames; /* the first is no call, and lies above every stack pointer */
	uint32_t capacity;
	uint32_t hidden;   /* frames */
	uint32_t overflow; /* calls open above the last frame */
	uint32_t signal_frames;
	uint64_t id;

	struct qp_range memory; /* all of it if that is known, else the part where it was seen */
	bool is_memory_known;
	bool is_torn; /* by a signal handler that left qp_stack_move() for good */

	/* While another stack runs. */
	uint32_t idle_count;
	pid_t pid;
	uintptr_t parked_sp;
	struct qp_stack *stored;

	/* An exception that is about to be caught, if no wrapper will see that. */
	const void *exception;
	uintptr_t handler_sp;
};

/* Takes no memory until the first push. */
void qp_stack_init(struct qp_stack *stack, uint64_t id);
/* Leaves it empty, with its id and its place in memory. */
void qp_stack_deinit(struct qp_stack *stack);
/* An id for a fiber that the process has not used. */
uint64_t qp_stack_new_id(void);
/* Makes room for one more frame. False past the limit. */
bool qp_stack_reserve(struct qp_stack *stack);

/* `to` takes over the frames, and must have none of its own. */
void qp_stack_move(struct qp_stack *to, const struct qp_stack *from);
/* Moves it to memory that lasts until it is deinitialised. NULL if there is none. */
struct qp_stack *qp_stack_store(struct qp_stack *stack);
/* After a jump out of a signal handler left a change half done. */
void qp_stack_repair(struct qp_stack *stack);

void qp_stack_mark_inherited(struct qp_stack *stack);
/* The innermost frame that lives on when the program goes on at `sp`. */
struct qp_frame *qp_stack_frame_at(const struct qp_stack *stack, uintptr_t sp);

/* How well an address fits a stack. Of two that hold it, the smaller is an array on the other. */
struct qp_fit {
	uintptr_t distance, size;
};

struct qp_fit qp_stack_fit(const struct qp_stack *stack, uintptr_t sp);

static inline bool qp_fit_is_better(struct qp_fit fit, struct qp_fit rival)
{
	return fit.distance != rival.distance ? fit.distance < rival.distance
					      : fit.size < rival.size;
}

/* If not, the program may have switched stacks. */
static inline bool qp_stack_reaches(const struct qp_stack *stack, uintptr_t sp)
{
	return sp - stack->reach_begin < stack->reach_size;
}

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
