#include "analyzer/reports/waits/words.h"

#include <inttypes.h>

#include "common/duration.h"
#include "common/futex.h"

#define NOTABLE_PERMILLE 200
#define NICE_0 20
#define DEADLINE_PRIORITY (-101)

void qp_append_details(GString *text, const char *syscall, const char *device)
{
	if (syscall && g_str_equal(syscall, QP_SYSCALL_FUTEX_LOCK))
		syscall = "a lock";
	if (syscall && device)
		g_string_append_printf(text, " (%s, %s)", syscall, device);
	else if (syscall || device)
		g_string_append_printf(text, " (%s)", syscall ? syscall : device);
}

static char *cpu_text(int32_t cpu)
{
	return cpu == QP_NO_CPU ? g_strdup("a CPU") : g_strdup_printf("CPU %d", cpu);
}

static char *other_text(const struct qp_link *link)
{
	if (link->other_namesakes)
		return g_strdup_printf("%s (%u threads)", link->other->name,
				       link->other_namesakes + 1);
	g_autofree char *name = qp_thread_text(link->other);
	if (!link->other->pid || link->other->pid == link->thread->pid ||
	    link->other->pid == link->other->tid)
		return g_steal_pointer(&name);
	return g_strdup_printf("%s of process %d", name, link->other->pid);
}

static char *what_it_did(const struct qp_link *link)
{
	g_autofree char *other = link->other ? other_text(link) : NULL;
	g_autofree char *cpu = cpu_text(link->cpu);
	switch (link->kind) {
	case QP_CAUSE_OWN_CODE:
	case QP_CAUSE_THREAD:
		return g_strdup("ran");
	case QP_CAUSE_PREEMPTED:
		return g_strdup_printf("was kept off %s by %s", cpu, other);
	case QP_CAUSE_TIMER:
		return g_strdup(qp_syscall_sleeps(link->syscall) ? "slept" : "waited for a timer");
	case QP_CAUSE_IO:
		return g_strdup("waited for I/O");
	case QP_CAUSE_INTERRUPT:
		return g_strdup(link->state == QP_BLOCKED ? "waited for an interrupt"
							  : "was held up by interrupts");
	case QP_CAUSE_WAKEUP_LATENCY:
		return g_strdup_printf("waited for the idle %s to take it up", cpu);
	case QP_CAUSE_FIBER:
		return g_strdup("was in another fiber");
	case QP_CAUSE_READY:
		return g_strdup_printf("waited for %s; the trace does not show who had it", cpu);
	case QP_CAUSE_BLOCKED:
		return other ? g_strdup_printf("was woken by %s, or by an interrupt on its CPU",
					       other)
			     : g_strdup("was blocked; the trace does not show who woke it");
	case QP_CAUSE_WAIT:
		return g_strdup_printf(link->state == QP_BLOCKED ? "waited for %s"
								 : "was yet to be started by %s",
				       other);
	case QP_CAUSE_UNKNOWN:
		break;
	}
	return g_strdup("was in a state that the trace does not show");
}

char *qp_link_text(const struct qp_link *link)
{
	g_autofree char *who = qp_thread_text(link->thread);
	g_autofree char *what = what_it_did(link);
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%s %s", who, what);
	if (link->kind == QP_CAUSE_WAIT && qp_syscall_waits_for_lock(link->syscall))
		g_string_append(text, " to release a lock");
	else if (link->kind == QP_CAUSE_WAIT && link->syscall)
		g_string_append_printf(text, ", in %s", link->syscall);
	else
		qp_append_details(text, link->syscall, link->device);
	return g_string_free(text, FALSE);
}

static void append_place(GString *text, struct qp_symbolizer *symbolizer,
			 const struct qp_thread *thread, const struct qp_stack *stack)
{
	g_autofree char *who = qp_thread_text(thread);
	g_string_append(text, who);
	if (stack)
		g_string_append_printf(text, " in %s",
				       qp_symbolizer_name(symbolizer, stack->function));
	else if (thread->has_calls)
		g_string_append(text, " outside its recorded calls");
}

char *qp_cause_text(struct qp_symbolizer *symbolizer, const struct qp_cause *cause)
{
	static const char *const openings[QP_CAUSE_KIND_COUNT] = {
		[QP_CAUSE_UNKNOWN] = "unknown state of",
		[QP_CAUSE_OWN_CODE] = "own code of",
		[QP_CAUSE_THREAD] = "waiting for the work of",
		[QP_CAUSE_PREEMPTED] = "preempted by",
		[QP_CAUSE_TIMER] = "sleep or timeout of",
		[QP_CAUSE_IO] = "I/O of",
		[QP_CAUSE_INTERRUPT] = "interrupts delaying",
		[QP_CAUSE_WAKEUP_LATENCY] = "wake-up latency of",
		[QP_CAUSE_FIBER] = "another fiber of",
		[QP_CAUSE_READY] = "no CPU for",
		[QP_CAUSE_BLOCKED] = "a wait of",
	};
	GString *text = g_string_new(openings[cause->kind]);
	g_string_append_c(text, ' ');
	if (cause->longest->other_namesakes) {
		g_autofree char *others = other_text(cause->longest);
		g_string_append(text, others);
	} else {
		append_place(text, symbolizer, cause->thread, cause->stack);
	}
	if (cause->with_callees)
		g_string_append(text, " and below");
	qp_append_details(text, cause->syscall, cause->device);
	return g_string_free(text, FALSE);
}

static char *describe_call(const struct qp_why *why)
{
	const struct qp_findings *findings = &why->findings;
	const struct qp_found_call *call = &findings->call;
	const struct qp_facts *facts = qp_model_facts(findings->history->model);
	uint64_t wall_ns = why->explanation->wall_ns;
	uint64_t median_ns = qp_times_wall(&findings->median.times);
	g_autofree char *who = qp_thread_text(call->thread);
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%s: call %" PRIu64 " of %" PRIu64 " took %s%s", why->row->label,
			findings->number, findings->count, call->complete ? "" : "at least ",
			qp_duration_format(wall_ns).text);
	if (median_ns && findings->count > 1 && call->complete) {
		double ratio = (double)wall_ns / (double)median_ns;
		g_string_append_printf(text, ", %.*f times the median", ratio < 10 ? 1 : 0, ratio);
	}
	g_string_append_printf(text, ". It began at %.6fs in thread %s",
			       (double)(call->during.begin_ns - facts->first_ns) / 1e9, who);
	if (why->profile->models->len > 1 && facts->host)
		g_string_append_printf(text, " on %s", facts->host);
	g_string_append_c(text, '.');
	return g_string_free(text, FALSE);
}

static char *describe_cause(const struct qp_why *why, const char *rank,
			    const struct qp_cause *cause)
{
	g_autofree char *what = qp_cause_text(why->profile->symbolizer, cause);
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%s, %s (%.0f%%): %s", rank, qp_duration_format(cause->ns).text,
			100 * (double)cause->ns / (double)why->explanation->wall_ns, what);
	const struct qp_link *link = cause->longest;
	if (link->waiter && link->kind == QP_CAUSE_PREEMPTED) {
		g_string_append(text, ", while the call waited for ");
		append_place(text, why->profile->symbolizer, link->thread, link->stack);
	} else if (link->waiter && link->kind != QP_CAUSE_THREAD) {
		g_string_append(text, ", which the call was waiting for");
	}
	g_string_append_c(text, '.');
	return g_string_free(text, FALSE);
}

static char *with_priority(const struct qp_thread *thread, int32_t priority)
{
	if (priority == DEADLINE_PRIORITY)
		return g_strdup_printf("%s (deadline)", thread->name);
	if (priority < 0)
		return g_strdup_printf("%s (real-time priority %d)", thread->name, -1 - priority);
	return g_strdup_printf("%s (nice %d)", thread->name, priority - NICE_0);
}

static char *describe_inversion(const struct qp_explanation *explanation)
{
	const struct qp_link *link = explanation->inversion;
	g_autofree char *high = with_priority(link->inverted->thread, link->inverted->priority);
	g_autofree char *low = with_priority(link->thread, link->priority);
	g_autofree char *middle = with_priority(link->other, link->other_priority);
	bool on_lock = qp_syscall_waits_for_lock(link->waiter->syscall);
	return g_strdup_printf(
		"Priority inversion: %s waited for %s, which %s kept off the CPU. %s", high, low,
		middle,
		on_lock ? "Use a lock with priority inheritance (PTHREAD_PRIO_INHERIT), or do not "
			  "share it between these threads."
			: "Raise the priority of the thread that is waited for; if the wait is for "
			  "a mutex, use PTHREAD_PRIO_INHERIT.");
}

GPtrArray *qp_why_summary(const struct qp_why *why)
{
	GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(sentences, describe_call(why));
	const GPtrArray *causes = why->explanation->causes;
	if (causes->len)
		g_ptr_array_add(sentences, describe_cause(why, "Largest cause", causes->pdata[0]));
	const struct qp_cause *next = causes->len > 1 ? causes->pdata[1] : NULL;
	if (next && qp_permille(next->ns, why->explanation->wall_ns) >= NOTABLE_PERMILLE)
		g_ptr_array_add(sentences, describe_cause(why, "Next", next));
	if (why->explanation->inversion)
		g_ptr_array_add(sentences, describe_inversion(why->explanation));
	return sentences;
}

#define STRONGER_SOURCES "The 'perf' and 'lttng' sources do; 'qprof doctor' tells what they need."

const char *qp_missing_for_waits(const struct qp_facts *facts)
{
	if (facts->scheduler == QP_SCHEDULER_NONE)
		return "The trace has no scheduler events, so it shows where the time went but not "
		       "why. 'qprof doctor' lists the sources that work here.";
	if (facts->scheduler == QP_SCHEDULER_SELF)
		return "The 'self' source has no wake-ups: it shows how long a thread was ready or "
		       "blocked, but not who had the CPU or who ended a wait. " STRONGER_SOURCES;
	if (facts->scheduler == QP_SCHEDULER_PERF_SWITCH)
		return "The 'perf-switch' source has no wake-ups and no priorities, and sees only "
		       "the program's own threads: it does not show who ended a wait, or which "
		       "other "
		       "program had the CPU. " STRONGER_SOURCES;
	if (!facts->has_wakeups)
		return "The trace has no wake-ups, so it does not show who ended a wait. Enable "
		       "the kernel events 'sched_wak*', or use 'qprof record'.";
	return NULL;
}

static bool has_doubtful_waker(const struct qp_explanation *explanation)
{
	QP_FOR_EACH(const struct qp_link, link, explanation->all_links)
		if (link->kind == QP_CAUSE_BLOCKED && link->other)
			return true;
	return false;
}

static char *describe_sums(const struct qp_why *why)
{
	uint64_t median_ns = qp_durations_percentile(&why->row->figures->durations, 50);
	return g_strdup_printf(
		"Short calls were only counted (--min-duration), so the call's number "
		"may be too low. The median call took about %s.",
		qp_duration_format(median_ns).text);
}

GPtrArray *qp_why_notes(const struct qp_why *why)
{
	GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
	const struct qp_history *history = why->findings.history;
	const char *missing = qp_missing_for_waits(qp_model_facts(history->model));
	if (missing)
		g_ptr_array_add(notes, g_strdup(missing));
	if (has_doubtful_waker(why->explanation))
		g_ptr_array_add(notes, g_strdup(QP_MISSING_INTERRUPTS));
	if (!why->findings.call.complete)
		g_ptr_array_add(notes,
				g_strdup("The call is incomplete: its entry or its exit was "
					 "not recorded, so only its known part is explained."));
	if (why->findings.has_sums)
		g_ptr_array_add(notes, describe_sums(why));
	if (history->is_full)
		g_ptr_array_add(
			notes,
			g_strdup_printf(
				"Too much happened during this call to keep: what follows "
				"its first %s is unknown. Ask about a function that it "
				"calls, or choose a part with --begin and --end.",
				qp_duration_format(history->range.end_ns - history->range.begin_ns)
					.text));
	if (history->sampled_every_ns)
		g_ptr_array_add(
			notes,
			g_strdup_printf("A thread made so many calls that its stack was looked at "
					"only every %s: how its running time is split among stacks "
					"is an estimate.",
					qp_duration_format(history->sampled_every_ns).text));
	return notes;
}
