/* What all threads of the process share. entry/lifetime.c sets it up, at start and after a fork. */
#pragma once
#include "runtime/hooks/process/environment.h"
#include "tracepoints/functions/provider.h"

struct qp_process {
	struct qp_control *control;
	struct qp_environment environment;
	struct qp_origin origin; /* with no tid */
	struct qp_clock clock;
	const struct qp_provider *provider; /* NULL unless per-event recording is ready */
	/* What the hooks add to a recorded and to an excluded call, in picoseconds. */
	uint64_t call_cost_ps, excluded_cost_ps;
	uint32_t idle_count; /* stacks are not followed while the process is idle */
	/* The program's own pauses. The control block counts a recorder's too. */
	uint32_t pause_count;
	bool is_paused;
	bool has_sites;    /* some binary has, or had */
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

/* 0 while events are of no interest. Any change means that each thread must look again. */
static inline uint32_t qp_process_gate(void)
{
	const uint32_t *gate = qp_gate_page.gate;
	return gate ? __atomic_load_n(gate, __ATOMIC_RELAXED) : 0;
}

/* Changes when calls may have ended unseen: the hooks were idle, or the sites were out. */
static inline uint32_t qp_process_idle_count(void)
{
	return QP_LOAD(qp_process.idle_count) + QP_LOAD(qp_process.control->patching.restarts);
}

/* Whether any binary that is loaded has hooks, blocks or sites. */
bool qp_process_has_instrumented_code(void);

/* False in the child of a vfork(), which shares this memory and must not speak for its parent. */
bool qp_process_is_own(void);

/* Makes every thread forget what it knows of addresses and settings. */
void qp_process_announce(void);
/* Has this and any later recording of the process say so. */
void qp_process_note(enum qp_packed_note note);
/* Keeps a shared mapping from a forked child. */
void qp_process_keep_from_children(void *memory, size_t size);

/* What the recording's clock adds to qp_time_ns(): a recorder may be in a time namespace. */
int64_t qp_process_clock_offset_ns(void);
/* On the recording's clock. */
uint64_t qp_process_now_ns(void);
