#include "analyzer/model/wait_cause.h"

#include <string.h>

#include "analyzer/model/observer.h"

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

const char *qp_interrupt_label(enum qp_context context, int32_t number, const char *name)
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

bool qp_syscall_is_sleep(const char *syscall)
{
	return syscall && strstr(syscall, "nanosleep");
}

static struct qp_wait_cause judge_interrupt(const struct qp_wake *wake)
{
	int32_t number = wake->interrupt_number;
	bool from_device = wake->context == QP_CONTEXT_SOFTIRQ
				   ? is_known_softirq(number) && softirqs[number].serves_devices
				   : wake->context == QP_CONTEXT_IRQ && number >= 0;
	return (struct qp_wait_cause){
		.kind = from_device ? QP_WAIT_IO : QP_WAIT_INTERRUPT,
		.device = qp_interrupt_label(wake->context, number, wake->interrupt_name),
	};
}

/*
 * The kernel's helpers finish everybody's I/O, so what they did earlier says nothing of this wait.
 * An interrupt's own thread, as on a real-time kernel, stands for that interrupt.
 */
static bool finishes_io(const struct qp_thread *waker, bool uninterruptible)
{
	bool is_helper =
		g_str_has_prefix(waker->name, "kworker/") || g_str_has_prefix(waker->name, "jbd2/");
	return !waker->has_calls &&
	       (g_str_has_prefix(waker->name, "irq/") || (is_helper && uninterruptible));
}

struct qp_wait_cause qp_wait_cause_judge(const struct qp_thread *sleeper,
					 const struct qp_wake *wake, const char *syscall,
					 bool uninterruptible)
{
	if (qp_syscall_is_sleep(syscall) || (wake && wake->context == QP_CONTEXT_TIMER))
		return (struct qp_wait_cause){ QP_WAIT_TIMER,
					       .deadline_ns = wake ? wake->deadline_ns : 0 };
	if (wake && wake->context > QP_CONTEXT_THREAD)
		return judge_interrupt(wake);
	if (!wake || !wake->waker || wake->waker == sleeper)
		return (struct qp_wait_cause){ .kind = QP_WAIT_UNEXPLAINED };
	if (wake->context != QP_CONTEXT_THREAD)
		return (struct qp_wait_cause){ QP_WAIT_UNEXPLAINED, .suspect = wake->waker };
	if (finishes_io(wake->waker, uninterruptible))
		return (struct qp_wait_cause){ QP_WAIT_IO,
					       .device = g_intern_string(wake->waker->name) };
	return (struct qp_wait_cause){ QP_WAIT_THREAD, wake->waker,
				       .waker_stack = wake->waker_stack };
}
