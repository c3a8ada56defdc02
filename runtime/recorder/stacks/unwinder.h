/* From a thread's registers and a copy of the top of its stack to its calls. */
#pragma once
#include "runtime/recorder/stacks/address_spaces.h"
#include "tracepoints/perf/entries.h"

#define QP_DWARF_REGISTER_COUNT 32
#define QP_MAX_UNWOUND 512

/* From perf, from /proc, or from a signal handler in the program. */
struct qp_thread_snapshot {
	uint64_t pc;
	uint64_t registers[QP_DWARF_REGISTER_COUNT]; /* by DWARF number */
	uint32_t known;             /* a bit for each; the stack pointer's is needed */
	const unsigned char *stack; /* from the stack pointer up */
	size_t stack_size;

	/* Optional. Gives the true return address of a frame, if a probe replaced it. */
	uint64_t (*restore_return)(void *data, uint64_t callers_stack_pointer, uint64_t address);
	void *data;
};

struct qp_unwound_frame {
	struct qp_code_file *file; /* in a stand-in, the offsets are addresses or stand for names */
	uint64_t bias;             /* added to `offset`, it always gives the address */
	uint64_t function;
	uint64_t offset; /* within the instruction that runs, or that made the call */
	enum qp_frame_use use;
};

/* Why a stack's outer calls are missing. */
enum qp_cut {
	QP_NOT_CUT,
	QP_CUT_BY_SIZE, /* of the copy, or by QP_MAX_UNWOUND */
	QP_CUT_BY_PROBE,
	QP_CUT_IN_GENERATED_CODE,
	QP_CUT_WITHOUT_RULES, /* in a file, where the rules are missing or lead nowhere */
};

struct qp_unwound {
	size_t depth;
	enum qp_cut cut;
	struct qp_unwound_frame frames[QP_MAX_UNWOUND]; /* innermost first */
	/* Where each return address that the walk read lay; 0 for one that was in a register. */
	size_t returns;
	uint64_t return_slots[QP_MAX_UNWOUND];
};

/* For a sample with QP_UNWIND_REGISTERS. False if it has none. */
bool qp_thread_snapshot_of(const struct qp_perf_record *sample,
			   struct qp_thread_snapshot *snapshot);

/* False if the address lies in no known code. */
bool qp_frame_at(const struct qp_address_space *space, uint64_t address,
		 struct qp_unwound_frame *frame);

/* The depth is 0 if the thread was in no known code. Safe with any registers and bytes. */
void qp_unwind(const struct qp_address_space *space, const struct qp_thread_snapshot *snapshot,
	       struct qp_unwound *unwound);
