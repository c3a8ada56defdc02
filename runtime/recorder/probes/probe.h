/* A probed function, and the instructions that get a uprobe for its sake. */
#pragma once
#include "runtime/recorder/probes/flow.h"

struct qp_probe {
	struct qp_code_file *file;
	uint64_t offset;
	/* The three are interned. */
	const char *symbol;      /* the one that a pattern matched */
	const char *source_name; /* the same for all the symbols that one function has */
	const char *names;       /* for the trace: of all the functions that share this code */

	/* A function's clones count as one of them. With no clones, this is the probe itself. */
	const struct qp_probe *identity;
	bool is_part;           /* the compiler split it off the function, which goes on in it */
	bool is_implementation; /* of the indirect function `symbol`, for one kind of CPU */

	bool is_instrumented; /* and its hooks are being recorded */
	struct qp_flow flow;
	/* The kernel reports its returns, by replacing the return address. Else its sites do. */
	bool has_return_probe;
};

/* One instruction may have several roles, or none: any hit shows that a branch was not taken. */
struct qp_probe_site {
	struct qp_code_file *file;
	uint64_t offset;
	const struct qp_probe *starts;
	const struct qp_probe *owner; /* of a return: the probed function that it lies in, if any */
	bool returns;
	bool resumes; /* a jump or an exception lands in the frame that is now on top */
	bool begins_switch, ends_switch; /* of a function that switches stacks */
	uint64_t jumps_to;               /* the start of a probed function, or 0 */
	bool loops;                      /* and that jump is no call */
};
