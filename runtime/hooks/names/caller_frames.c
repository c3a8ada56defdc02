#include "runtime/hooks/names/caller_frames.h"

#include "runtime/hooks/names/eh_frame.h"

/* DWARF's numbers. Only on x86-64 does a frame begin with what the call has pushed. */
#if defined(__x86_64__)
enum {
	FRAME_POINTER = 6,
	STACK_POINTER = 7,
	PUSHED_SIZE = 8
};
#elif defined(__aarch64__)
enum {
	FRAME_POINTER = 29,
	STACK_POINTER = 31,
	PUSHED_SIZE = 0
};
#endif

uint64_t qp_caller_frames[QP_CALLER_FRAMES];
/* Until then its pages are left untouched. */
static bool is_used;

static uint64_t encode_rule(uintptr_t return_address)
{
	struct qp_cfa_rule rule;
	if (!qp_eh_frame_rule_at_call(return_address, &rule))
		return 0;
	/* A signal handler has no arguments on the stack. */
	if (rule.is_signal_frame)
		return QP_CALLER_FRAME_FROM_SP;
	uint64_t offset = rule.offset - PUSHED_SIZE;
	if (offset >> QP_CALLER_FRAME_BITS || offset % sizeof(return_address))
		return 0;
	if (rule.base == FRAME_POINTER)
		return offset | QP_CALLER_FRAME_FROM_FRAME_POINTER;
	return rule.base == STACK_POINTER ? offset | QP_CALLER_FRAME_FROM_SP : 0;
}

void qp_caller_frames_learn(uintptr_t return_address)
{
	uint64_t key = return_address / QP_CALLER_FRAMES << QP_CALLER_FRAME_BITS;
	QP_STORE(is_used, true);
	QP_STORE(qp_caller_frames[return_address % QP_CALLER_FRAMES],
		 key | encode_rule(return_address));
}

void qp_caller_frames_forget(void)
{
	for (size_t i = 0; QP_LOAD(is_used) && i < QP_CALLER_FRAMES; i++)
		QP_STORE(qp_caller_frames[i], 0);
}
