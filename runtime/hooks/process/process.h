/* What all threads share, and how it starts, forks and ends. */
#pragma once
#include "runtime/hooks/process/environment.h"
#include "tracepoints/functions/provider.h"

struct qp_process {
	struct qp_control *control;
	struct qp_environment environment;
	struct qp_origin origin; /* with no tid */
	uint32_t idle_count;     /* stacks are not followed while the process is idle */
	uint32_t pause_count; /* of the program's own pauses; the control block has a recorder's too
			       */
	bool is_paused;
	bool forks_forget; /* a child is born without the mappings that it must not write */
};

/* The kernel zeroes this page in a child, so even a fork that bypasses libc is noticed. */
union qp_gate_page {
	const uint32_t *gate; /* the control block's; NULL until the process is set up */
	char page[QP_MAX_PAGE_SIZE];
};

#pragma GCC visibility push(hidden)
extern struct qp_process qp_process;
extern union qp_gate_page qp_gate_page;
#pragma GCC visibility pop

/* Sets the process up if it is not. False if that cannot be done, or is under way. */
bool qp_process_start(void);

/* Whether events are of any interest. */
static inline bool qp_process_is_active(void)
{
	return (qp_gate_page.gate || qp_process_start()) && QP_LOAD(*qp_gate_page.gate);
}

/* Makes every thread forget what it knows of addresses and settings. */
void qp_process_announce(void);
void qp_process_set_state(enum qp_process_state state);
void qp_process_count_loss(enum qp_route route, uint64_t events);
/* Keeps a shared mapping from a forked child. */
void qp_process_keep_from_children(void *memory, size_t size);

/* These two are made on first use. The provider is NULL if it cannot be loaded. */
const struct qp_clock *qp_process_clock(void);
const struct qp_provider *qp_process_provider(void);
