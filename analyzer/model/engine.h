/*
 * The inside of the model. Its files are layers, listed below from the lowest: each calls only
 * those listed before it, and the call stack (callstack.h).
 */
#pragma once
#include "analyzer/model/callstack.h"
#include "analyzer/model/model.h"
#include "analyzer/model/queue.h"
#include "common/loops.h"

#define QP_MAX_NESTED_INTERRUPTS 8
/* How far down the recorded calls to look for a sample's functions. */
#define QP_RECORDED_CALLS_SEARCHED 64

/* A thread, with what only the model needs. pruning.c must know of every pointer to one. */
struct qp_task {
	struct qp_thread thread; /* first, so that one pointer serves as the other */
	uint64_t since_ns;       /* the start of its present state */
	uint64_t last_step_ns;
	uint64_t next_snapshot_ns; /* a step after this time calls on_stack_snapshot */
	enum {
		QP_NAMED_BY_HOOKS,
		QP_NAMED_BY_SCHEDULER,
		QP_NAMED_BY_PROGRAM
	} named_by;
	bool has_alias, said_end;
	bool is_forked; /* it began in the recording, and has not replaced its program since */

	bool on_cpu, uninterruptible;
	const char *syscall;
	uint64_t syscall_since_ns, ran_before_syscall_ns;
	uint64_t lock, counter; /* the address of the futex that it waits on as such, or 0 */
	/* The latest tick in a system call. */
	struct qp_delay tick;
	bool tick_is_lone;
	/* The page faults since its last step, which a stall may yet claim for qprof. */
	struct qp_recent_faults {
		struct qp_function *function; /* that they were counted for, or NULL */
		struct qp_faults counted;
		uint64_t ns, begin_ns, end_ns;
	} recent_faults;
	const struct qp_cpu_limit *throttled_by; /* in its present ready span, or NULL */
	uint64_t throttled_since_ns;             /* the span is already accounted for up to here */
	uint64_t throttling_told_ns;             /* the end of the last such delay */
	uint64_t in_doubt_until_ns; /* earlier ready time that is not told yet may be throttling */
	/* Where it was at that time, and where it left its CPU, if its calls do not show that. */
	const struct qp_stack *backtrace, *wait_backtrace;
	uint64_t backtrace_ns;
	/* From a sched_waking to the switch-in that it leads to. */
	bool has_wake, being_woken;
	bool woken_for_affinity; /* its last waker was in sched_setaffinity */
	struct qp_wake wake;
	uint64_t slept_ns; /* when it last left a CPU */
	enum qp_migration_cause migration_cause;

	struct qp_callstack *own_stack, *callstack; /* NULL before its first step */
	struct qp_estimates *estimates;             /* NULL unless it is being sampled */
	uint64_t left_fiber;                        /* the one before QP_UNKNOWN_FIBER */
	int32_t last_step_cpu;
	struct qp_pending_steps *pending; /* steps that are still to be applied, or NULL */
};

struct qp_cpu {
	bool occupant_known;
	struct qp_task *occupant; /* NULL: idle */
	int32_t priority;
	uint64_t since_ns;
	uint64_t scheduler_gap_until_ns, function_gap_until_ns, user_gap_until_ns;
	struct qp_interrupt interrupts[QP_MAX_NESTED_INTERRUPTS];
	unsigned interrupt_depth;
	/* Who asked for the next NET_RX softirq, and for the one that runs. */
	enum qp_raiser {
		QP_RAISED_BY_NOBODY,
		QP_RAISED_BY_OCCUPANT,
		QP_RAISED_BY_OTHERS
	} next_net_rx, net_rx;
	/* These two are kept only for an observer of delays. */
	struct qp_task *preempted; /* between the two halves of a switch */
	uint64_t real_time_throttled_ns;
};

struct qp_model {
	struct qp_facts facts;
	struct qp_selection selection;
	GPtrArray *notes;
	struct qp_observers observers;

	struct qp_queue queue;
	uint64_t now_ns;    /* accounted up to here */
	uint64_t latest_ns; /* of any record or step */
	bool started, finished;

	struct qp_functions *functions;
	struct qp_callstack_context calls;

	GPtrArray *tasks;              /* owns them */
	GHashTable *by_tid;            /* the scheduler's tid to its latest task */
	GHashTable *namespaces;        /* a namespace's inode to such a table */
	GHashTable *processes;         /* pid to an array of tasks */
	GPtrArray *with_pending_steps; /* tasks whose steps are pending */
	GHashTable *fibers;
	GHashTable *self_parts;
	GHashTable *futex_counters;
	struct qp_throttling *throttling;

	GArray *cpus;
	uint64_t scheduler_gap_until_ns; /* on any CPU */
	bool has_wakings, has_timer_interrupts, has_other_interrupts;
	unsigned setting_affinity; /* tasks inside sched_setaffinity */
	uint64_t set_affinity_ns;  /* when one last entered it */
};

/* cpus.c: who has each CPU */
/* NULL for a number out of range. Valid until the next call for a higher one. */
struct qp_cpu *qp_cpus_get(struct qp_model *model, int32_t number);
struct qp_task *qp_cpus_occupant(struct qp_model *model, int32_t number);
void qp_cpus_vacate(struct qp_model *model, int32_t number, uint64_t time_ns);
void qp_cpus_enter_interrupt(struct qp_model *model, const struct qp_record *record);
void qp_cpus_exit_interrupt(struct qp_model *model, const struct qp_record *record);
void qp_cpus_raise_softirq(struct qp_model *model, const struct qp_record *record);
/* A packet for this machine is received in a softirq, inside the system call that sends it. */
bool qp_cpu_delivers_own_packet(const struct qp_cpu *cpu);

/* futexes.c: which waits are for a lock */
GHashTable *qp_futex_counters_create(void);
/* Returns the name of the call. */
const char *qp_futex_enter(struct qp_model *model, struct qp_task *task,
			   const struct qp_record *record);
void qp_futex_exit(struct qp_model *model, struct qp_task *task);

/* throttling.c: ready time that is a limit's doing */
struct qp_throttling *qp_throttling_create(void);
void qp_throttling_destroy(struct qp_throttling *throttling);
void qp_throttling_begin(struct qp_model *model, struct qp_task *task,
			 const struct qp_record *record);
/* `pid` is the model's id for the record's process, or 0. */
void qp_throttling_set_limit(struct qp_model *model, int32_t pid, const struct qp_record *record);
/* Call these two before the task's state changes. `next` is NULL for the idle task. */
void qp_throttling_switch_in(struct qp_model *model, struct qp_task *next,
			     const struct qp_record *record);
void qp_throttling_end_ready(struct qp_model *model, struct qp_task *task, uint64_t end_ns);
/* Gives up waiting for evidence about the spans that ended before this time. */
void qp_throttling_advance(struct qp_model *model, uint64_t watermark_ns);
void qp_throttling_finish(struct qp_model *model, bool at_trace_end);

/* estimates.c: what samples say */
GHashTable *qp_self_parts_create(void);
/* The task then owns the sample. */
void qp_estimates_take(struct qp_model *model, struct qp_task *task, struct qp_sample *sample,
		       uint64_t time_ns);
/* Call these two wherever the recorded calls get the same. They accept a task with no samples. */
void qp_estimates_set_state(struct qp_model *model, struct qp_task *task, enum qp_state state,
			    uint64_t time_ns);
void qp_estimates_count_migration(struct qp_task *task, uint64_t time_ns);
/* Call it before a thread's first recorded call, so that observers never get both kinds. */
void qp_estimates_give_way(struct qp_model *model, struct qp_task *task, uint64_t time_ns);
void qp_estimates_stop(struct qp_model *model, struct qp_task *task, uint64_t time_ns);
void qp_estimates_discard(struct qp_task *task);
struct qp_callstack *qp_estimates_callstack(const struct qp_task *task); /* or NULL */
/* The one whose calls observers get, or NULL. */
struct qp_callstack *qp_task_shown_callstack(const struct qp_task *task);

/* task_state.c: one thread's state, CPU and system call */
/* Ends the present span; `next_cpu` is that of the switch-in that ends it, if one does. */
void qp_task_set_state(struct qp_model *model, struct qp_task *task, enum qp_state state,
		       uint64_t time_ns, int32_t next_cpu);
void qp_task_move_to(struct qp_model *model, struct qp_task *task, int32_t cpu, uint64_t time_ns,
		     uint64_t ready_ns);
void qp_task_set_syscall(struct qp_model *model, struct qp_task *task, const char *syscall);
/* Its backtrace of this very time, or else its recorded calls, or else NULL. */
const struct qp_stack *qp_task_exact_stack(const struct qp_task *task, uint64_t time_ns);
bool qp_task_is_setting_affinity(const struct qp_task *task); /* accepts NULL */

/* fibers.c: before a switch or an end, the process's other threads must have reached its time */
GHashTable *qp_fibers_create(void);
void qp_fibers_switch(struct qp_model *model, struct qp_task *task, uint64_t id, uint64_t time_ns);
void qp_fibers_switch_unseen(struct qp_model *model, struct qp_task *task, uint64_t id,
			     uint64_t time_ns);
void qp_fibers_end(struct qp_model *model, struct qp_task *task, uint64_t id, uint64_t time_ns);
/* Stops those that this task ran last; with no task, all. */
void qp_fibers_stop(struct qp_model *model, const struct qp_task *task, uint64_t time_ns);
void qp_fibers_restart(struct qp_model *model, uint64_t time_ns);

/* steps.c: what each step does, and the steps that are pending */
/* Applies steps up to `until_ns`, and returns how many. */
size_t qp_steps_apply(struct qp_model *model, struct qp_task *task, const struct qp_step *steps,
		      size_t count, uint64_t until_ns);
/* Call it before changing the thread's stack by anything but a step. */
void qp_steps_prepare_change(struct qp_model *model, struct qp_task *task, uint64_t time_ns);
void qp_steps_stop(struct qp_model *model, struct qp_task *task, uint64_t time_ns);
void qp_pending_steps_add(struct qp_model *model, struct qp_task *task,
			  struct qp_step_reader *reader);
void qp_pending_steps_apply(struct qp_model *model, struct qp_task *task, uint64_t until_ns);
/* Of every task, or with a `pid` of that process's. */
void qp_pending_steps_apply_all(struct qp_model *model, int32_t pid, uint64_t until_ns);
bool qp_pending_steps_is_empty(const struct qp_task *task);
void qp_pending_steps_discard(struct qp_task *task);

/* tasks.c: which thread a record means, and when a thread begins and ends */
void qp_tasks_init(struct qp_model *model);
void qp_tasks_deinit(struct qp_model *model);
/* The record's thread, made if need be, with its steps applied up to the record. NULL: idle. */
struct qp_task *qp_tasks_resolve(struct qp_model *model, const struct qp_record *record);
void qp_tasks_fork(struct qp_model *model, const struct qp_record *record);
void qp_tasks_exec(struct qp_model *model, const struct qp_record *record);
void qp_tasks_alias(struct qp_model *model, const struct qp_record *record);
void qp_tasks_end_process(struct qp_model *model, const struct qp_record *record);
/* The model's id for the record's process. */
int32_t qp_tasks_process_id(struct qp_model *model, const struct qp_record *record);
void qp_task_end(struct qp_model *model, struct qp_task *task, uint64_t time_ns);

/* stack_records.c: single steps, their gaps, and samples */
void qp_steps_apply_single(struct qp_model *model, const struct qp_record *record);
void qp_steps_gap(struct qp_model *model, const struct qp_record *record);
void qp_steps_gap_in(struct qp_task *task, uint64_t time_ns);
void qp_samples_apply(struct qp_model *model, const struct qp_record *record);
void qp_backtrace_apply(struct qp_model *model, const struct qp_record *record);

/* kernel_time.c: page faults and system calls */
void qp_kernel_time_fault(struct qp_model *model, const struct qp_record *record);
void qp_kernel_time_tick(struct qp_model *model, const struct qp_record *record);
void qp_kernel_time_syscall(struct qp_model *model, const struct qp_record *record);

/* user_events.c: the program's own tracepoints */
void qp_user_events_apply(struct qp_model *model, const struct qp_record *record);
void qp_user_events_gap(struct qp_model *model, const struct qp_record *record);

/* wakers.c */
struct qp_wake qp_find_waker(struct qp_model *model, const struct qp_record *record);

/* states.c: the scheduler's records */
void qp_states_switch_out(struct qp_model *model, const struct qp_record *record);
void qp_states_switch_in(struct qp_model *model, const struct qp_record *record);
void qp_states_wake(struct qp_model *model, const struct qp_record *record);
void qp_states_migrate(struct qp_model *model, const struct qp_record *record);
void qp_states_observe(struct qp_model *model, const struct qp_record *record);
void qp_states_throttle(struct qp_model *model, const struct qp_record *record);
void qp_states_limit(struct qp_model *model, const struct qp_record *record);
void qp_states_gap(struct qp_model *model, const struct qp_record *record);
