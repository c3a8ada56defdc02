#include "runtime/hooks/writers/self_source.h"

#include <string.h>

#include "runtime/hooks/writers/encoder.h"

/* A shorter interval is taken as running, since measuring it would cost too large a part of it. */
#define WORTH_MEASURING_NS (50 * QP_US)
/* Less than any switch takes: the two clocks' noise. It is carried over to the next reading. */
#define NOISE_NS (3 * QP_US)
#define UNDISTURBED_NS (40 * QP_US)
#define NO_DELAY UINT64_MAX

/* The second number of schedstat. A kernel that keeps none prints only zeroes. */
static uint64_t read_delay_ns(void)
{
	char text[80];
	if (qp_is_sandboxed())
		qp_process_note(QP_NOTE_SANDBOXED);
	if (!qp_read_text("/proc/thread-self/schedstat", text, sizeof(text)) ||
	    strcmp(text, "0 0 0\n") == 0)
		return NO_DELAY;
	const char *at = strchrnul(text, ' ');
	uint64_t ns = 0;
	for (at += *at == ' '; *at >= '0' && *at <= '9'; at++)
		ns = 10 * ns + (uint64_t)(*at - '0');
	return ns;
}

static int64_t off_cpu_ns(const struct qp_clock_sample *from, const struct qp_clock_sample *to)
{
	return (int64_t)((to->wall_ns - from->wall_ns) - (to->cpu_ns - from->cpu_ns));
}

/* Reading the CPU clock is itself a chance for the scheduler to switch, hence the retries. */
static struct qp_clock_sample take_reading(const struct qp_clock_sample *since)
{
	struct qp_clock_sample now;
	for (int tries = 0; tries < 3; tries++) {
		now.cpu_ns = qp_time_ns(CLOCK_THREAD_CPUTIME_ID);
		now.wall_ns = qp_time_ns(CLOCK_MONOTONIC);
		if (since && off_cpu_ns(since, &now) < (int64_t)NOISE_NS)
			return *since;
		now.delay_ns = read_delay_ns();
		if (qp_time_ns(CLOCK_MONOTONIC) - now.wall_ns < UNDISTURBED_NS)
			break;
	}
	return now;
}

void qp_self_source_restart(struct qp_thread *thread)
{
	if (thread->is_self_source)
		thread->reading = take_reading(NULL);
	thread->cpu = qp_current_cpu();
}

static void warn_of_counter(struct qp_thread *thread)
{
	static bool has_warned;
	thread->deadline = 0;
	if (!QP_SWAP_IF(has_warned, false, true))
		return;
	QP_SAY("warning: a thread changed CPU, and the cycle counter is not known to agree between "
	       "CPUs here, so times may be wrong; unset QPROF_METHOD");
	qp_encode(thread, QP_PACKED_NOTE, QP_NUMBERS(QP_NOTE_UNSAFE_COUNTER), NULL);
}

static struct qp_off_cpu split(const struct qp_clock_sample *from, const struct qp_clock_sample *to)
{
	uint64_t off_ns = (uint64_t)QP_MAX(off_cpu_ns(from, to), 0);
	if (from->delay_ns == NO_DELAY || to->delay_ns == NO_DELAY)
		return (struct qp_off_cpu){ .unknown_ns = off_ns };
	uint64_t ready_ns = QP_MIN(to->delay_ns - from->delay_ns, off_ns);
	return (struct qp_off_cpu){ .blocked_ns = off_ns - ready_ns, .ready_ns = ready_ns };
}

bool qp_self_source_observe(struct qp_thread *thread, struct qp_off_cpu *wait)
{
	int cpu_before = thread->cpu;
	thread->cpu = qp_current_cpu();
	bool has_moved = thread->cpu != cpu_before;
	if (has_moved && qp_process.clock.is_unsafe)
		warn_of_counter(thread);
	bool was_long = thread->now - thread->last >=
			(uint64_t)thread->quick_ticks * (WORTH_MEASURING_NS / QP_SELF_GLANCE_NS);
	if (!thread->is_self_source || (!has_moved && !was_long))
		return false;

	struct qp_clock_sample now = take_reading(&thread->reading);
	uint64_t ticks = qp_clock_read(&qp_process.clock);
	thread->now = thread->event_ticks = QP_MAX(ticks, thread->now);
	thread->cpu = thread->event_cpu = qp_current_cpu();
	*wait = split(&thread->reading, &now);
	thread->reading = now;
	return thread->cpu != cpu_before || wait->unknown_ns || wait->blocked_ns || wait->ready_ns;
}

void qp_self_source_write(struct qp_thread *thread, const struct qp_off_cpu *wait)
{
	qp_encode_now(thread, QP_PACKED_WAITED,
		      QP_NUMBERS((uint32_t)(thread->cpu + 1), wait->unknown_ns, wait->blocked_ns,
				 wait->ready_ns));
}
