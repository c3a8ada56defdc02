#include "analyzer/reports/waits/ending.h"

#include <string.h>

#include "common/futex.h"

const char *qp_cause_kind_name(enum qp_cause_kind kind)
{
	static const char *const names[QP_CAUSE_KIND_COUNT] = {
		[QP_CAUSE_UNKNOWN] = "unknown",     [QP_CAUSE_OWN_CODE] = "own_code",
		[QP_CAUSE_THREAD] = "thread",       [QP_CAUSE_PREEMPTED] = "preempted",
		[QP_CAUSE_TIMER] = "timer",         [QP_CAUSE_IO] = "io",
		[QP_CAUSE_INTERRUPT] = "interrupt", [QP_CAUSE_WAKEUP_LATENCY] = "wakeup_latency",
		[QP_CAUSE_FIBER] = "fiber",         [QP_CAUSE_READY] = "ready",
		[QP_CAUSE_BLOCKED] = "blocked",     [QP_CAUSE_WAIT] = "wait",
	};
	return names[kind];
}

/* By the kernel's vector. */
static const struct {
	const char *text;
	bool serves_devices;
} softirqs[] = {
	{ "HI softirq", true },      { "TIMER softirq", false }, { "NET_TX softirq", true },
	{ "NET_RX softirq", true },  { "BLOCK softirq", true },  { "IRQ_POLL softirq", true },
	{ "TASKLET softirq", true }, { "SCHED softirq", false }, { "HRTIMER softirq", false },
	{ "RCU softirq", false },
};

static bool is_known_softirq(int32_t number)
{
	return number >= 0 && number < (int32_t)G_N_ELEMENTS(softirqs);
}

const char *qp_interrupt_text(enum qp_context context, int32_t number, const char *name)
{
	if (context == QP_CONTEXT_TIMER)
		return g_intern_static_string("timer");
	if (context == QP_CONTEXT_IPI)
		return g_intern_static_string("from another CPU");
	if (context == QP_CONTEXT_SOFTIRQ)
		return g_intern_static_string(is_known_softirq(number) ? softirqs[number].text
								       : "softirq");
	if (number < 0)
		return name;
	char text[2 * QP_NAME_SIZE];
	g_snprintf(text, sizeof(text), "irq %d %s", number, name ? name : "");
	return g_intern_string(g_strchomp(text));
}

bool qp_syscall_waits_for_lock(const char *syscall)
{
	return syscall && (g_str_equal(syscall, QP_SYSCALL_FUTEX_LOCK) ||
			   g_str_equal(syscall, "flock") || g_str_equal(syscall, "fcntl"));
}

bool qp_syscall_sleeps(const char *syscall)
{
	return syscall && strstr(syscall, "nanosleep");
}

static struct qp_ending ending_in_interrupt(const struct qp_span *span)
{
	const struct qp_wake *wake = span->wake;
	if (wake->context == QP_CONTEXT_TIMER)
		return (struct qp_ending){ .kind = QP_CAUSE_TIMER };
	int32_t number = wake->interrupt_number;
	bool from_device = wake->context == QP_CONTEXT_SOFTIRQ
				   ? is_known_softirq(number) && softirqs[number].serves_devices
				   : wake->context == QP_CONTEXT_IRQ && number >= 0;
	return (struct qp_ending){
		.kind = from_device ? QP_CAUSE_IO : QP_CAUSE_INTERRUPT,
		.device = qp_interrupt_text(wake->context, number, wake->interrupt_name),
	};
}

/*
 * The kernel's helpers finish everybody's I/O, so what they did earlier says nothing of this wait.
 * An interrupt's own thread, as on a real-time kernel, stands for that interrupt.
 */
static bool finishes_io(const struct qp_thread *waker, const struct qp_span *span)
{
	bool is_helper =
		g_str_has_prefix(waker->name, "kworker/") || g_str_has_prefix(waker->name, "jbd2/");
	return !waker->has_calls &&
	       (g_str_has_prefix(waker->name, "irq/") || (is_helper && span->uninterruptible));
}

struct qp_ending qp_ending_of(const struct qp_span *span)
{
	const struct qp_wake *wake = span->wake;
	if (qp_syscall_sleeps(span->syscall))
		return (struct qp_ending){ .kind = QP_CAUSE_TIMER };
	if (wake && wake->context > QP_CONTEXT_THREAD)
		return ending_in_interrupt(span);
	if (!wake || !wake->waker || wake->waker == span->thread)
		return (struct qp_ending){ .kind = QP_CAUSE_BLOCKED };
	if (wake->context == QP_CONTEXT_THREAD && finishes_io(wake->waker, span))
		return (struct qp_ending){ QP_CAUSE_IO,
					   .device = g_intern_string(wake->waker->name) };
	return (struct qp_ending){
		.kind = wake->context == QP_CONTEXT_THREAD ? QP_CAUSE_WAIT : QP_CAUSE_BLOCKED,
		.waker = wake->waker,
		.waker_stack = wake->waker_stack,
	};
}
