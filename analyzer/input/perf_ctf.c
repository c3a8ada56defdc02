/*
 * The kernel's tracepoints, as `perf data convert --to-ctf` writes them: with tracefs's names and
 * fields. Soft interrupts and timers are named so like LTTng's that kernel.c reads them.
 *
 * No handler has QP_ROLE_SCHEDULER, since perf's packets begin and end with their events: the time
 * outside them is a quiet CPU's, and no loss.
 */
#include "analyzer/input/dialect.h"
#include "analyzer/input/switch_reason.h"
#include "analyzer/input/syscalls.h"
#include "common/names.h"

#define LTTNG_PRIORITY_OFFSET 100

/* Each event about a thread lists these two fields first. */
enum {
	TID,
	COMM,
	FIRST_OWN_FIELD
};

static int32_t number(const struct qp_event *event, int field)
{
	return (int32_t)qp_event_integer(event, field);
}

static int32_t priority_in(const struct qp_event *event, int field)
{
	return (int32_t)((uint32_t)number(event, field) - LTTNG_PRIORITY_OFFSET);
}

/* Only the thread that was on the CPU comes with its process. */
static struct qp_record record_of(const struct qp_event *event, enum qp_record_kind kind)
{
	struct qp_record record = qp_event_record(event, kind);
	record.thread.tid = number(event, TID);
	if (record.thread.tid == number(event, QP_FIELD_TID))
		record.thread.pid = MAX(number(event, QP_FIELD_PID), 0);
	record.name = qp_event_string(event, COMM, NULL);
	return record;
}

enum {
	PREV_PRIO = FIRST_OWN_FIELD,
	PREV_STATE,
	NEXT_TID,
	NEXT_COMM,
	NEXT_PRIO
};

static void handle_switch(const struct qp_event *event)
{
	if (event->cpu != QP_NO_CPU)
		qp_model_use_scheduler(event->model, QP_SCHEDULER_PERF);
	struct qp_record record = record_of(event, QP_RECORD_SWITCH_OUT);
	record.switched.priority = priority_in(event, PREV_PRIO);
	record.switched.reason = qp_switch_reason_of(event->state, record.thread.tid,
						     qp_event_integer(event, PREV_STATE));
	qp_model_add(event->model, &record);

	record.kind = QP_RECORD_SWITCH_IN;
	record.thread = (struct qp_thread_id){ .tid = number(event, NEXT_TID) };
	record.name = qp_event_string(event, NEXT_COMM, NULL);
	record.switched.priority = priority_in(event, NEXT_PRIO);
	qp_model_add(event->model, &record);
}

enum {
	FLAGS = FIRST_OWN_FIELD,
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
	struct qp_record record = record_of(event, QP_RECORD_WAKE);
	int32_t flags = number(event, FLAGS);
	record.wake.stage = event->tag;
	record.wake.context = flags & (IN_HARD_IRQ | IN_NMI) ? QP_CONTEXT_IRQ
			      : flags & IN_SOFTIRQ           ? QP_CONTEXT_SOFTIRQ
							     : QP_CONTEXT_THREAD;
	record.wake.names_waker = true;
	record.wake.waker_tid = number(event, WAKER);
	qp_model_add(event->model, &record);
}

enum {
	ORIG_CPU = FIRST_OWN_FIELD,
	DEST_CPU
};

static void handle_migrate(const struct qp_event *event)
{
	struct qp_record record = record_of(event, QP_RECORD_MIGRATE);
	record.migrate.from_cpu = number(event, ORIG_CPU);
	record.migrate.to_cpu = number(event, DEST_CPU);
	qp_model_add(event->model, &record);
}

static void handle_fork(const struct qp_event *event)
{
	struct qp_record record = record_of(event, QP_RECORD_FORK);
	qp_model_add(event->model, &record);
}

enum {
	OLD_TID = FIRST_OWN_FIELD
};

static void handle_exec(const struct qp_event *event)
{
	struct qp_record record = record_of(event, QP_RECORD_EXEC);
	record.thread.pid = record.thread.tid;
	record.old_tid = number(event, OLD_TID);
	qp_model_add(event->model, &record);
}

static void handle_exit(const struct qp_event *event)
{
	struct qp_record record = record_of(event, QP_RECORD_EXIT);
	g_hash_table_add(event->state, GINT_TO_POINTER(record.thread.tid));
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
	record.interrupt.number = number(event, LINE);
	record.interrupt.name = qp_names_intern(qp_event_string(event, DEVICE, NULL));
	qp_model_add(event->model, &record);
}

#define SYSCALL_ENTRY "syscalls:sys_enter_"

static void handle_syscall_entry(const struct qp_event *event)
{
	qp_add_syscall_entry(event, event->name + sizeof(SYSCALL_ENTRY) - 1);
}

/* The state is the set of exiting threads. */
static void *create(struct qp_model *model G_GNUC_UNUSED)
{
	return g_hash_table_new(NULL, NULL);
}

// clang-format off
#define WAKE(name, stage) \
	{ name, handle_wake, \
	  { QP_NEEDED "pid", "comm", QP_NEEDED "common_flags", QP_NEEDED "common_pid" }, .tag = (stage) }

static const struct qp_handler handlers[] = {
	{ "sched:sched_switch", handle_switch,
	  .fields = { QP_NEEDED "prev_pid", "prev_comm", "prev_prio", QP_NEEDED "prev_state",
		      QP_NEEDED "next_pid", "next_comm", "next_prio" } },
	WAKE("sched:sched_waking", QP_WAKE_WAKING),
	WAKE("sched:sched_wakeup", QP_WAKE_WAKEUP),
	WAKE("sched:sched_wakeup_new", QP_WAKE_NEW),
	{ "sched:sched_migrate_task", handle_migrate,
	  .fields = { "pid", "comm", "orig_cpu", "dest_cpu" } },
	{ "sched:sched_process_fork", handle_fork, .fields = { "child_pid", "child_comm" } },
	{ "sched:sched_process_exec", handle_exec, .fields = { "pid", NULL, "old_pid" } },
	{ "sched:sched_process_exit", handle_exit, .fields = { "pid", "comm" } },
	{ "irq:irq_handler_entry", handle_irq, { "irq", "name" }, .tag = QP_RECORD_INTERRUPT_ENTER },
	{ "irq:irq_handler_exit", handle_irq, { "irq" }, .tag = QP_RECORD_INTERRUPT_EXIT },
	{ SYSCALL_ENTRY "futex", handle_syscall_entry, .fields = { "uaddr", "op", "val" } },
	{ SYSCALL_ENTRY "*", .handle = handle_syscall_entry },
	{ "syscalls:sys_exit_*", .handle = qp_handle_syscall_exit },
	{ 0 },
};
// clang-format on

static const struct qp_dialect perf_ctf_dialect = { handlers, create, NULL,
						    (GDestroyNotify)g_hash_table_destroy };
QP_DIALECT(perf_ctf_dialect);
