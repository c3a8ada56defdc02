/*
 * The kernel's tracepoints, as `perf data convert --to-ctf` writes them: with tracefs's names and
 * fields. Soft interrupts and timers are named so like LTTng's that kernel.c reads them.
 *
 * No handler has QP_ROLE_SCHEDULER, since perf's packets begin and end with their events: the time
 * outside them is a quiet CPU's, and no loss.
 */
#include "analyzer/input/dialect.h"
#include "analyzer/input/sched_events.h"
#include "analyzer/input/syscalls.h"
#include "common/names.h"

enum {
	FLAGS = QP_SCHED_OWN_FIELDS,
	WAKER
};

static void handle_wake(const struct qp_event *event)
{
	/* The kernel's enum trace_flag_type. */
	enum {
		IN_HARD_IRQ = 0x08,
		IN_SOFTIRQ = 0x10,
		IN_NMI = 0x40
	};
	struct qp_record record = qp_sched_record(event, QP_RECORD_WAKE);
	int32_t flags = qp_event_int32(event, FLAGS);
	record.wake.stage = event->tag;
	record.wake.context = flags & (IN_HARD_IRQ | IN_NMI) ? QP_CONTEXT_IRQ
			      : flags & IN_SOFTIRQ           ? QP_CONTEXT_SOFTIRQ
							     : QP_CONTEXT_THREAD;
	record.wake.names_waker = true;
	record.wake.waker_tid = qp_event_int32(event, WAKER);
	qp_model_add(event->model, &record);
}

static void handle_fork(const struct qp_event *event)
{
	struct qp_record record = qp_sched_record(event, QP_RECORD_FORK);
	qp_model_add(event->model, &record);
}

enum {
	LINE,
	DEVICE
};

static void handle_irq(const struct qp_event *event)
{
	struct qp_record record = qp_event_record(event, event->tag);
	record.interrupt.context = QP_CONTEXT_IRQ;
	record.interrupt.number = qp_event_int32(event, LINE);
	record.interrupt.name = qp_names_intern(qp_event_string(event, DEVICE, NULL));
	qp_model_add(event->model, &record);
}

#define SYSCALL_ENTRY "syscalls:sys_enter_"

static void handle_syscall_entry(const struct qp_event *event)
{
	qp_add_syscall_entry(event, event->name + sizeof(SYSCALL_ENTRY) - 1);
}

static void *create(struct qp_model *model G_GNUC_UNUSED)
{
	struct qp_sched_events events = { g_hash_table_new(NULL, NULL), QP_SCHEDULER_PERF };
	return g_memdup2(&events, sizeof(events));
}

static void destroy(void *events)
{
	g_hash_table_destroy(((struct qp_sched_events *)events)->exiting);
	g_free(events);
}

// clang-format off
#define WAKE(name, stage) \
	{ name, handle_wake, \
	  { QP_NEEDED "pid", "comm", QP_NEEDED "common_flags", QP_NEEDED "common_pid" }, .tag = (stage) }

static const struct qp_handler handlers[] = {
	{ "sched:sched_switch", qp_handle_sched_switch,
	  .fields = { QP_NEEDED "prev_pid", "prev_comm", "prev_prio", QP_NEEDED "prev_state",
		      QP_NEEDED "next_pid", "next_comm", "next_prio" } },
	WAKE("sched:sched_waking", QP_WAKE_WAKING),
	WAKE("sched:sched_wakeup", QP_WAKE_WAKEUP),
	WAKE("sched:sched_wakeup_new", QP_WAKE_NEW),
	{ "sched:sched_migrate_task", qp_handle_sched_migrate,
	  .fields = { "pid", "comm", "orig_cpu", "dest_cpu" } },
	{ "sched:sched_process_fork", handle_fork, .fields = { "child_pid", "child_comm" } },
	{ "sched:sched_process_exec", qp_handle_sched_exec, .fields = { "pid", NULL, "old_pid" } },
	{ "sched:sched_process_exit", qp_handle_sched_exit, .fields = { "pid", "comm" } },
	{ "irq:irq_handler_entry", handle_irq, { "irq", "name" }, .tag = QP_RECORD_INTERRUPT_ENTER },
	{ "irq:irq_handler_exit", handle_irq, { "irq" }, .tag = QP_RECORD_INTERRUPT_EXIT },
	{ SYSCALL_ENTRY "futex", handle_syscall_entry, .fields = { "uaddr", "op", "val" } },
	{ SYSCALL_ENTRY "*", .handle = handle_syscall_entry },
	{ "syscalls:sys_exit_*", .handle = qp_handle_syscall_exit },
	{ 0 },
};
// clang-format on

static const struct qp_dialect perf_ctf_dialect = { handlers, create, NULL, destroy };
QP_DIALECT(perf_ctf_dialect);
