/* The events of lttng-modules, from version 2.5 on. */
#include <string.h>

#include "analyzer/input/dialect.h"
#include "analyzer/input/sched_events.h"
#include "analyzer/input/syscalls.h"
#include "common/containers.h"
#include "common/names.h"

/* Timers that were cancelled are never seen again, so all are forgotten when there are more. */
#define MAX_TIMERS 65536

/* A timer's `key` is its address. That of the one that expires on a CPU is the CPU's number. */
struct timer {
	int64_t key, deadline_ns;
};

struct kernel {
	struct qp_sched_events events;
	GHashTable *timers;   /* those that were started, with deadlines on their own clocks */
	GHashTable *expiring; /* with deadlines on the trace's clock, or 0 */
};

static struct timer *timer_in(GHashTable *timers, int64_t key)
{
	return qp_set_find_or_copy(timers, &(struct timer){ key, 0 }, sizeof(struct timer));
}

static void handle_wake(const struct qp_event *event)
{
	struct qp_record record = qp_sched_record(event, QP_RECORD_WAKE);
	const struct kernel *kernel = event->state;
	uint64_t deadline_ns = (uint64_t)timer_in(kernel->expiring, event->cpu)->deadline_ns;
	record.wake.stage = event->tag;
	record.wake.late_ns =
		deadline_ns && deadline_ns < event->time_ns ? event->time_ns - deadline_ns : 0;
	qp_model_add(event->model, &record);
}

enum {
	PID = QP_SCHED_OWN_FIELDS,
	NS_INUM,
	VTID
};

static void add_alias(const struct qp_event *event, int32_t vtid)
{
	struct qp_record record = qp_sched_record(event, QP_RECORD_ALIAS);
	record.alias.tid = vtid;
	record.alias.pid_ns = (uint64_t)qp_event_integer(event, NS_INUM);
	if (record.thread.tid && vtid && record.alias.pid_ns)
		qp_model_add(event->model, &record);
}

static void handle_fork(const struct qp_event *event)
{
	struct qp_record record = qp_sched_record(event, QP_RECORD_FORK);
	record.thread.pid = qp_event_int32(event, PID);
	qp_model_add(event->model, &record);
	size_t levels = qp_event_array_length(event, VTID);
	if (levels > 1)
		add_alias(event, (int32_t)qp_event_array_integer(event, VTID, levels - 1));
}

static void handle_dump(const struct qp_event *event)
{
	struct qp_record record = qp_sched_record(event, QP_RECORD_DESCRIBE);
	record.thread.pid = qp_event_int32(event, PID);
	qp_model_use_scheduler(event->model, QP_SCHEDULER_LTTNG);
	if (record.thread.tid)
		qp_model_add(event->model, &record);
	add_alias(event, qp_event_int32(event, VTID));
}

enum {
	LINE,
	DEVICE
};

static void add_interrupt(const struct qp_event *event, enum qp_record_kind kind)
{
	struct qp_record record = qp_event_record(event, kind);
	record.interrupt.context = event->tag;
	record.interrupt.number = qp_event_has(event, LINE) ? qp_event_int32(event, LINE) : -1;
	record.interrupt.name = qp_names_intern(qp_event_string(event, DEVICE, NULL));
	qp_model_add(event->model, &record);
}

static void handle_irq_entry(const struct qp_event *event)
{
	add_interrupt(event, QP_RECORD_INTERRUPT_ENTER);
}

static void handle_irq_exit(const struct qp_event *event)
{
	add_interrupt(event, QP_RECORD_INTERRUPT_EXIT);
}

static void handle_softirq_raise(const struct qp_event *event)
{
	add_interrupt(event, QP_RECORD_SOFTIRQ_RAISE);
}

enum {
	TIMER,
	TIMER_TIME
};

static void handle_timer_start(const struct qp_event *event)
{
	struct kernel *kernel = event->state;
	if (g_hash_table_size(kernel->timers) == MAX_TIMERS)
		g_hash_table_remove_all(kernel->timers);
	timer_in(kernel->timers, qp_event_integer(event, TIMER))->deadline_ns =
		qp_event_integer(event, TIMER_TIME);
	qp_model_facts(event->model)->has_deadlines = true;
}

/* The exit has neither field, and so ends the CPU's deadline. */
static void handle_timer_expiry(const struct qp_event *event)
{
	struct kernel *kernel = event->state;
	int64_t key = qp_event_integer(event, TIMER);
	const struct timer *timer = g_hash_table_lookup(kernel->timers, &key);
	uint64_t late_ns =
		timer ? (uint64_t)qp_event_integer(event, TIMER_TIME) - (uint64_t)timer->deadline_ns
		      : 0;
	timer_in(kernel->expiring, event->cpu)->deadline_ns =
		timer && late_ns < event->time_ns ? (int64_t)(event->time_ns - late_ns) : 0;
	g_hash_table_remove(kernel->timers, &key);
	struct qp_record record = qp_event_record(event, event->tag);
	record.interrupt.context = QP_CONTEXT_TIMER;
	record.interrupt.number = -1;
	qp_model_add(event->model, &record);
}

/* The tag is the length of what stands before the call's name. The thread is the CPU's. */
static void handle_syscall_entry(const struct qp_event *event)
{
	struct qp_record record = qp_event_record(event, QP_RECORD_SYSCALL_ENTER);
	record.syscall = qp_names_intern(event->name + event->tag);
	qp_model_add(event->model, &record);
}

static void handle_futex_entry(const struct qp_event *event)
{
	qp_add_syscall_entry(event, "futex");
}

static void *create(struct qp_model *model G_GNUC_UNUSED)
{
	struct kernel *kernel = g_new(struct kernel, 1);
	kernel->events =
		(struct qp_sched_events){ g_hash_table_new(NULL, NULL), QP_SCHEDULER_LTTNG };
	kernel->timers = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	kernel->expiring = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	return kernel;
}

static void destroy(void *state)
{
	struct kernel *kernel = state;
	g_hash_table_destroy(kernel->events.exiting);
	g_hash_table_destroy(kernel->timers);
	g_hash_table_destroy(kernel->expiring);
	g_free(kernel);
}

// clang-format off
#define INTERRUPT(name, context, ...) \
	{ name "_entry", handle_irq_entry, { __VA_ARGS__ }, .tag = (context) }, \
	{ name "_exit", handle_irq_exit, .tag = (context) }
#define SYSCALL_ENTRY(prefix) { prefix "*", handle_syscall_entry, .tag = sizeof(prefix) - 1 }

static const struct qp_handler handlers[] = {
	{ "sched_switch", qp_handle_sched_switch,
	  { QP_NEEDED "prev_tid", "prev_comm", "prev_prio", QP_NEEDED "prev_state",
	    QP_NEEDED "next_tid", "next_comm", "next_prio" },
	  .role = QP_ROLE_SCHEDULER },
	{ "sched_waking", handle_wake, { QP_NEEDED "tid", "comm" }, .tag = QP_WAKE_WAKING },
	{ "sched_wakeup", handle_wake, { QP_NEEDED "tid", "comm" }, .tag = QP_WAKE_WAKEUP },
	{ "sched_wakeup_new", handle_wake, { QP_NEEDED "tid", "comm" }, .tag = QP_WAKE_NEW },
	{ "sched_migrate_task", qp_handle_sched_migrate,
	  .fields = { "tid", "comm", "orig_cpu", "dest_cpu" } },
	{ "sched_process_fork", handle_fork,
	  .fields = { "child_tid", "child_comm", "child_pid", "child_ns_inum", "vtids" } },
	{ "sched_process_exec", qp_handle_sched_exec, .fields = { "tid", NULL, "old_tid" } },
	{ "sched_process_exit", qp_handle_sched_exit, .fields = { "tid", "comm" } },
	{ "lttng_statedump_process_state", handle_dump,
	  .fields = { "tid", "name", "pid", "ns_inum", "vtid" } },
	{ "lttng_statedump_process_pid_ns", handle_dump,
	  .fields = { "tid", NULL, NULL, "ns_inum", "vtid" } },
	INTERRUPT("irq_handler", QP_CONTEXT_IRQ, "irq", "name"),
	INTERRUPT("*softirq", QP_CONTEXT_SOFTIRQ, "vec"),
	INTERRUPT("x86_irq_vectors_local_timer", QP_CONTEXT_TIMER, NULL),
	{ "*softirq_raise", handle_softirq_raise, { "vec" }, .tag = QP_CONTEXT_SOFTIRQ },
	{ "*hrtimer_start", handle_timer_start, .fields = { "hrtimer", "softexpires" } },
	{ "*hrtimer_expire_entry", handle_timer_expiry, { "hrtimer", "now" },
	  .tag = QP_RECORD_INTERRUPT_ENTER },
	{ "*hrtimer_expire_exit", handle_timer_expiry, .tag = QP_RECORD_INTERRUPT_EXIT },
	INTERRUPT("*timer_expire", QP_CONTEXT_TIMER, NULL),
	INTERRUPT("x86_irq_vectors_*", QP_CONTEXT_IPI, "vector"),
	INTERRUPT("ipi", QP_CONTEXT_IPI, NULL),
	{ "*syscall_entry_futex", handle_futex_entry, .fields = { "uaddr", "op", "val" } },
	SYSCALL_ENTRY("syscall_entry_"),
	SYSCALL_ENTRY("compat_syscall_entry_"),
	SYSCALL_ENTRY("sys_"),
	{ "*syscall_exit_*", .handle = qp_handle_syscall_exit },
	{ "exit_syscall", .handle = qp_handle_syscall_exit },
	{ 0 },
};
// clang-format on

static const struct qp_dialect kernel_dialect = { handlers, create, NULL, destroy };
QP_DIALECT(kernel_dialect);
