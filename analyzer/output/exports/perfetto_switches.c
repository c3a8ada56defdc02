/*
 * Perfetto draws CPUs and thread states from sched_switch and sched_waking. A switch names the
 * state that one thread goes into and the thread that comes next, and the model reports each only
 * when it is over, so a switch waits for both. On a CPU, each must begin where the last ended.
 */
#include "analyzer/output/exports/perfetto.h"

/* The kernel's priority is LTTng's plus this. */
#define REAL_TIME_PRIORITIES 100
#define DEFAULT_PRIORITY 120

/* The kernel's values since 4.14. It has none for "unknown". */
enum kernel_state {
	RUNNABLE = 0,
	SLEEPING = 0x1,
	UNINTERRUPTIBLE = 0x2,
	DEAD = 0x10,
	IDLE = 0x80,
	PREEMPTED = 0x100,
};

/* The kernel's flags for the context of an event. */
enum {
	IN_HARD_IRQ = 0x08,
	IN_SOFT_IRQ = 0x10,
};

struct occupant {
	const struct qp_thread *thread; /* NULL: idle */
	int32_t priority;
};

struct waiting_switch {
	struct qp_track_host *host;
	int32_t cpu; /* as shown */
	uint64_t time_ns;
	struct occupant from, to;
	enum kernel_state state;
	bool knows_state, knows_next;
};

struct qp_perfetto_switches {
	GHashTable *by_cpu;    /* those that do not know the next thread */
	GHashTable *by_thread; /* those that do not know the state */
	GHashTable *opened;    /* the CPUs that have a switch before all else */
};

struct qp_perfetto_switches *qp_perfetto_switches_create(void)
{
	struct qp_perfetto_switches *switches = g_new(struct qp_perfetto_switches, 1);
	*switches = (struct qp_perfetto_switches){ g_hash_table_new(NULL, NULL),
						   g_hash_table_new(NULL, NULL),
						   g_hash_table_new(NULL, NULL) };
	return switches;
}

void qp_perfetto_switches_destroy(struct qp_perfetto_switches *switches)
{
	g_autoptr(GHashTable) owned = g_hash_table_new_full(NULL, NULL, g_free, NULL);
	GHashTable *tables[] = { switches->by_cpu, switches->by_thread };
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		g_autoptr(GList) waiting = g_hash_table_get_values(tables[i]);
		for (GList *item = waiting; item; item = item->next)
			if (!g_hash_table_contains(owned, item->data))
				g_hash_table_add(owned, item->data);
		g_hash_table_destroy(tables[i]);
	}
	g_hash_table_destroy(switches->opened);
	g_free(switches);
}

static char *comm_of(const struct qp_thread *thread)
{
	return g_utf8_make_valid(thread ? thread->name : "swapper", -1);
}

static int32_t kernel_priority(int32_t priority)
{
	return priority == QP_NO_PRIORITY ? DEFAULT_PRIORITY : priority + REAL_TIME_PRIORITIES;
}

static void write_bundle(struct qp_perfetto *perfetto, int32_t cpu, Pf__FtraceBundle *bundle)
{
	bundle->cpu = (uint32_t)cpu;
	Pf__Packet packet = PF__PACKET__INIT;
	packet.ftrace_events = bundle;
	qp_perfetto_write(perfetto, &packet);
}

static void write_event(struct qp_perfetto *perfetto, int32_t cpu, Pf__FtraceEvent *event)
{
	Pf__FtraceBundle bundle = PF__FTRACE_BUNDLE__INIT;
	bundle.n_event = 1;
	bundle.event = &event;
	write_bundle(perfetto, cpu, &bundle);
}

static void write_switch(struct qp_perfetto *perfetto, const struct waiting_switch *waiting)
{
	g_autofree char *from = comm_of(waiting->from.thread);
	g_autofree char *to = comm_of(waiting->to.thread);
	Pf__Switch fields = PF__SWITCH__INIT;
	fields.prev_comm = from;
	fields.prev_pid = qp_track_tid(waiting->host, waiting->from.thread);
	fields.prev_prio = kernel_priority(waiting->from.priority);
	fields.prev_state = waiting->state;
	fields.next_comm = to;
	fields.next_pid = qp_track_tid(waiting->host, waiting->to.thread);
	fields.next_prio = kernel_priority(waiting->to.priority);
	Pf__FtraceEvent event = PF__FTRACE_EVENT__INIT;
	event.timestamp = waiting->time_ns;
	event.pid = (uint32_t)fields.prev_pid;
	event.sched_switch = &fields;
	write_event(perfetto, waiting->cpu, &event);
}

static void write_if_whole(struct qp_perfetto *perfetto, struct waiting_switch *waiting)
{
	if (!waiting->knows_state || !waiting->knows_next)
		return;
	write_switch(perfetto, waiting);
	g_free(waiting);
}

static const struct occupant nobody = { NULL, QP_NO_PRIORITY };

static void emit_next(struct qp_perfetto *perfetto, struct waiting_switch *waiting,
		      struct occupant next)
{
	g_hash_table_remove(perfetto->switches->by_cpu, GINT_TO_POINTER(waiting->cpu));
	waiting->to = next;
	waiting->knows_next = true;
	write_if_whole(perfetto, waiting);
}

static void emit_state(struct qp_perfetto *perfetto, struct waiting_switch *waiting,
		       enum kernel_state state)
{
	g_hash_table_remove(perfetto->switches->by_thread, waiting->from.thread);
	waiting->state = state;
	waiting->knows_state = true;
	write_if_whole(perfetto, waiting);
}

/* A CPU that the trace says nothing of is shown as idle. */
void qp_perfetto_on_cpu_span(void *data, struct qp_track_host *host, const struct qp_cpu_span *span)
{
	struct qp_perfetto *perfetto = data;
	struct qp_perfetto_switches *switches = perfetto->switches;
	if (!span->thread)
		return;
	int32_t cpu = qp_track_cpu(host, span->cpu);
	struct occupant occupant = { span->thread, span->priority };
	struct waiting_switch *last = g_hash_table_lookup(switches->by_cpu, GINT_TO_POINTER(cpu));
	bool follows_last = last && last->time_ns == span->begin_ns;
	if (last)
		emit_next(perfetto, last, follows_last ? occupant : nobody);
	if (!follows_last)
		write_switch(perfetto, &(struct waiting_switch){ host, cpu, span->begin_ns, nobody,
								 occupant, .state = RUNNABLE });

	struct waiting_switch *earlier = g_hash_table_lookup(switches->by_thread, span->thread);
	if (earlier)
		emit_state(perfetto, earlier, RUNNABLE);
	struct waiting_switch *next = g_new(struct waiting_switch, 1);
	*next = (struct waiting_switch){ host, cpu, span->end_ns, .from = occupant };
	g_hash_table_insert(switches->by_cpu, GINT_TO_POINTER(cpu), next);
	g_hash_table_insert(switches->by_thread, (gpointer)span->thread, next);
}

/* Perfetto drops a compact wake-up on a CPU that has had no switch yet. */
static void open_cpu(struct qp_perfetto *perfetto, struct qp_track_host *host, int32_t cpu)
{
	uint64_t begin_ns = qp_model_facts(host->model)->begin_ns;
	if (g_hash_table_add(perfetto->switches->opened, GINT_TO_POINTER(cpu)))
		write_switch(perfetto,
			     &(struct waiting_switch){ host, cpu, begin_ns - (begin_ns > 0), nobody,
						       nobody, .state = RUNNABLE });
}

static void write_waking_by_interrupt(struct qp_perfetto *perfetto, int32_t cpu, uint64_t time_ns,
				      Pf__Waking *fields, uint32_t flags)
{
	uint32_t comm_index = 0;
	Pf__CompactSched compact = PF__COMPACT_SCHED__INIT;
	compact.n_intern_table = compact.n_waking_timestamp = compact.n_waking_pid = 1;
	compact.n_waking_target_cpu = compact.n_waking_prio = 1;
	compact.n_waking_comm_index = compact.n_waking_common_flags = 1;
	compact.intern_table = &fields->comm;
	compact.waking_timestamp = &time_ns;
	compact.waking_pid = &fields->pid;
	compact.waking_target_cpu = &fields->target_cpu;
	compact.waking_prio = &fields->prio;
	compact.waking_comm_index = &comm_index;
	compact.waking_common_flags = &flags;
	Pf__FtraceBundle bundle = PF__FTRACE_BUNDLE__INIT;
	bundle.compact_sched = &compact;
	write_bundle(perfetto, cpu, &bundle);
}

static void write_waking(struct qp_perfetto *perfetto, struct qp_track_host *host,
			 const struct qp_span *ready)
{
	const struct qp_wake *wake = ready->wake;
	g_autofree char *comm = comm_of(ready->thread);
	Pf__Waking fields = PF__WAKING__INIT;
	fields.comm = comm;
	fields.pid = qp_track_tid(host, ready->thread);
	fields.prio = kernel_priority(ready->priority);
	fields.success = 1;
	fields.target_cpu =
		qp_track_cpu(host, ready->next_cpu == QP_NO_CPU ? wake->cpu : ready->next_cpu);
	int32_t cpu = qp_track_cpu(host, wake->cpu);
	if (ready->cause.kind != QP_WAIT_THREAD && ready->cause.kind != QP_WAIT_UNEXPLAINED) {
		open_cpu(perfetto, host, cpu);
		write_waking_by_interrupt(perfetto, cpu, ready->begin_ns, &fields,
					  wake->context == QP_CONTEXT_SOFTIRQ ? IN_SOFT_IRQ
									      : IN_HARD_IRQ);
		return;
	}
	Pf__FtraceEvent event = PF__FTRACE_EVENT__INIT;
	event.timestamp = ready->begin_ns;
	event.pid = (uint32_t)qp_track_tid(host, ready->cause.waker);
	event.sched_waking = &fields;
	write_event(perfetto, cpu, &event);
}

static enum kernel_state kernel_state_of(const struct qp_span *span)
{
	if (span->state == QP_BLOCKED)
		return span->uninterruptible ? UNINTERRUPTIBLE : SLEEPING;
	if (span->state == QP_READY && !span->wake && g_strcmp0(span->syscall, "sched_yield") != 0)
		return PREEMPTED;
	return span->state == QP_UNKNOWN ? IDLE : RUNNABLE;
}

void qp_perfetto_on_span(void *data, struct qp_track_host *host, const struct qp_span *span)
{
	struct qp_perfetto *perfetto = data;
	struct waiting_switch *waiting =
		g_hash_table_lookup(perfetto->switches->by_thread, span->thread);
	if (waiting && span->end_ns > waiting->time_ns)
		emit_state(perfetto, waiting, kernel_state_of(span));
	if (span->state == QP_READY && span->wake && span->wake->cpu != QP_NO_CPU)
		write_waking(perfetto, host, span);
}

/* A thread with no state after its last switch has ended, unless the range has. */
void qp_perfetto_flush_switches(struct qp_perfetto *perfetto)
{
	g_autoptr(GList) on_cpus = g_hash_table_get_values(perfetto->switches->by_cpu);
	for (GList *item = on_cpus; item; item = item->next)
		emit_next(perfetto, item->data, nobody);
	QP_FOR_EACH(const struct qp_track_host, host, perfetto->tracks->hosts) {
		uint64_t end_ns = qp_model_facts(host->model)->end_ns;
		QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(host->model)) {
			struct waiting_switch *waiting =
				g_hash_table_lookup(perfetto->switches->by_thread, thread);
			if (waiting)
				emit_state(perfetto, waiting,
					   waiting->time_ns < end_ns ? DEAD : IDLE);
		}
	}
}
