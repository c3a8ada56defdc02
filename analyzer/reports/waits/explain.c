/* Each step cuts a stretch of time into pieces and hands every piece on, so none is lost. */
#include "analyzer/reports/waits/ledger.h"

/* A longer chain ends in the wait that it has reached. */
#define MAX_CHAIN 1000

struct walk {
	const struct qp_history *history;
	struct qp_ledger ledger;
	uint64_t fiber; /* of the call */
	GArray *pending;
};

/* A thread whose time is still to be explained. */
struct lead {
	struct qp_link *waiter;
	const struct qp_thread *thread;
	struct qp_interval during;
};

static bool is_left(struct qp_interval rest)
{
	return rest.begin_ns < rest.end_ns;
}

static void add(struct walk *walk, const struct qp_link *like, struct qp_interval during)
{
	struct qp_link *link = qp_ledger_add(&walk->ledger, like, during);
	struct lead lead = { link, link->other, during };
	if (link->kind == QP_CAUSE_WAIT)
		g_array_append_val(walk->pending, lead);
}

/* Takes out of the time what interrupts took of the CPU. */
static void add_on_cpu(struct walk *walk, const struct qp_link *like, int32_t cpu,
		       struct qp_interval rest)
{
	const GArray *interrupts = qp_history_of_cpu(walk->history, cpu)->interrupts;
	for (struct qp_interval piece; is_left(rest);) {
		const struct qp_past_interrupt *interrupt =
			qp_history_cut(interrupts, &rest, &piece);
		struct qp_link link = *like;
		if (interrupt) {
			link.kind = QP_CAUSE_INTERRUPT;
			link.device = interrupt->text;
		}
		add(walk, &link, piece);
	}
}

static void add_preemption(struct walk *walk, struct qp_link link,
			   const struct qp_past_occupant *occupant, struct qp_interval rest)
{
	const GArray *stacks = qp_history_of_thread(walk->history, occupant->thread)->stacks;
	link.kind = QP_CAUSE_PREEMPTED;
	link.other = occupant->thread;
	link.other_priority = occupant->priority;
	for (struct qp_interval piece; is_left(rest);) {
		const struct qp_past_stack *stack = qp_history_cut(stacks, &rest, &piece);
		link.other_stack = stack ? stack->stack : NULL;
		add(walk, &link, piece);
	}
}

static void add_in_queue(struct walk *walk, struct qp_link link, struct qp_interval rest)
{
	const GArray *occupants = qp_history_of_cpu(walk->history, link.cpu)->occupants;
	for (struct qp_interval piece; is_left(rest);) {
		const struct qp_past_occupant *occupant = qp_history_cut(occupants, &rest, &piece);
		if (!occupant || occupant->thread == link.thread) {
			link.kind = QP_CAUSE_READY;
			add(walk, &link, piece);
		} else if (occupant->thread) {
			add_preemption(walk, link, occupant, piece);
		} else {
			link.kind = QP_CAUSE_WAKEUP_LATENCY;
			add_on_cpu(walk, &link, link.cpu, piece);
		}
	}
}

static void add_ready(struct walk *walk, struct qp_link link, const struct qp_past_span *span,
		      struct qp_interval rest)
{
	const GArray *queues = qp_history_of_thread(walk->history, link.thread)->queues;
	link.priority = span->priority;
	for (struct qp_interval piece; is_left(rest);) {
		const struct qp_past_queue *queue = qp_history_cut(queues, &rest, &piece);
		bool moved_on = queue && queue->during.end_ns <= span->during.end_ns;
		link.cpu = moved_on ? queue->cpu : span->cpu;
		add_in_queue(walk, link, piece);
	}
}

static void add_ended(struct walk *walk, struct qp_link link, const struct qp_ending *ending,
		      struct qp_interval during)
{
	bool too_long =
		ending->kind == QP_CAUSE_WAIT && link.waiter && link.waiter->depth + 1 >= MAX_CHAIN;
	link.kind = too_long ? QP_CAUSE_BLOCKED : ending->kind;
	link.device = ending->device;
	if (!too_long) {
		link.other = ending->waker;
		link.other_stack = ending->waker_stack;
	}
	add(walk, &link, during);
}

static void add_in_state(struct walk *walk, struct qp_link link, const struct qp_past_span *span,
			 struct qp_interval during)
{
	if (link.state == QP_RUNNING) {
		link.kind = link.waiter ? QP_CAUSE_THREAD : QP_CAUSE_OWN_CODE;
		add_on_cpu(walk, &link, span->cpu, during);
	} else if (link.state == QP_READY) {
		add_ready(walk, link, span, during);
	} else if (link.state == QP_BLOCKED) {
		link.syscall = span->syscall;
		link.priority = span->priority;
		add_ended(walk, link, &span->ending, during);
	} else {
		add(walk, &link, during);
	}
}

static struct qp_link link_of(const struct lead *lead)
{
	return (struct qp_link){
		.waiter = lead->waiter,
		.state = QP_UNKNOWN,
		.thread = lead->thread,
		.cpu = QP_NO_CPU,
		.priority = QP_NO_PRIORITY,
		.other_priority = QP_NO_PRIORITY,
	};
}

/* `span` is NULL where the trace has none. */
static void add_span(struct walk *walk, const struct lead *lead, const struct qp_past_span *span,
		     struct qp_interval rest)
{
	const GArray *stacks = qp_history_of_thread(walk->history, lead->thread)->stacks;
	for (struct qp_interval piece; is_left(rest);) {
		const struct qp_past_stack *stack = qp_history_cut(stacks, &rest, &piece);
		struct qp_link link = link_of(lead);
		link.stack = stack ? stack->stack : NULL;
		if (!lead->waiter && stack && stack->fiber != walk->fiber) {
			link.kind = QP_CAUSE_FIBER;
			link.state = QP_BLOCKED;
			add(walk, &link, piece);
		} else if (span) {
			link.state = span->state;
			add_in_state(walk, link, span, piece);
		} else {
			add(walk, &link, piece);
		}
	}
}

/* Whoever waits for a thread that does not exist yet waits for the one that will start it. */
static void add_time_before_start(struct walk *walk, const struct lead *lead, const GArray *spans,
				  struct qp_interval *rest)
{
	for (guint i = 0; lead->waiter && spans && i < MIN(spans->len, 2); i++) {
		const struct qp_past_span *span = &g_array_index(spans, struct qp_past_span, i);
		if (span->state == QP_UNKNOWN)
			continue;
		struct qp_interval before = { rest->begin_ns,
					      MIN(rest->end_ns, span->during.begin_ns) };
		if (span->state == QP_READY && span->ending.waker && is_left(before)) {
			add_ended(walk, link_of(lead), &span->ending, before);
			rest->begin_ns = before.end_ns;
		}
		return;
	}
}

static void follow(struct walk *walk, const struct lead *lead)
{
	const GArray *spans = qp_history_of_thread(walk->history, lead->thread)->spans;
	struct qp_interval rest = lead->during;
	add_time_before_start(walk, lead, spans, &rest);
	for (struct qp_interval piece; is_left(rest);) {
		const struct qp_past_span *span = qp_history_cut(spans, &rest, &piece);
		add_span(walk, lead, span, piece);
	}
}

struct qp_explanation *qp_explain(const struct qp_history *history, const struct qp_thread *thread,
				  uint64_t fiber, struct qp_interval during)
{
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct lead));
	struct walk walk = { history, qp_ledger_begin(during.end_ns - during.begin_ns), fiber,
			     pending };
	uint64_t known_ns = CLAMP(history->range.end_ns, during.begin_ns, during.end_ns);
	struct lead lead = { NULL, thread, { during.begin_ns, known_ns } };
	struct qp_link forgotten = link_of(&lead);
	if (known_ns < during.end_ns)
		add(&walk, &forgotten, (struct qp_interval){ known_ns, during.end_ns });

	g_array_append_val(pending, lead);
	while (pending->len) {
		lead = g_array_index(pending, struct lead, pending->len - 1);
		g_array_set_size(pending, pending->len - 1);
		follow(&walk, &lead);
	}
	g_autoptr(qp_explanation) exact = qp_ledger_end(&walk.ledger);
	return exact->causes->len > QP_MANY_CAUSES
		       ? qp_explanation_join_callees(exact, exact->wall_ns / QP_MANY_CAUSES)
		       : g_steal_pointer(&exact);
}
