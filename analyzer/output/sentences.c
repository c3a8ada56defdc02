#include "analyzer/output/sentences.h"

#include <inttypes.h>

#include "analyzer/output/blind_spots.h"
#include "analyzer/output/labels.h"
#include "analyzer/output/scheduling.h"
#include "analyzer/output/tags.h"
#include "common/duration.h"
#include "common/text.h"

#define NOTABLE_PERMILLE 200
#define MAX_CULPRITS 3
#define LEAST_CULPRIT_PERMILLE 50

static void append_details(GString *text, const char *syscall, const char *device)
{
	if (syscall && g_str_equal(syscall, QP_SYSCALL_FUTEX_LOCK))
		syscall = "a lock";
	if (syscall && device)
		g_string_append_printf(text, " (%s, %s)", syscall, device);
	else if (syscall || device)
		g_string_append_printf(text, " (%s)", syscall ? syscall : device);
}

void qp_append_blame_details(GString *text, const struct qp_blame *blame, struct qp_faults faults)
{
	g_autofree char *limit = blame->limit ? qp_limit_text(blame->limit) : NULL;
	if (faults.major && faults.major == faults.count)
		g_string_append_printf(text, " (%" PRIu64 " major)", faults.major);
	else if (faults.major)
		g_string_append_printf(text, " (%" PRIu64 " minor, %" PRIu64 " major)",
				       faults.count - faults.major, faults.major);
	else if (faults.count)
		g_string_append_printf(text, " (%" PRIu64 " minor)", faults.count);
	else if (blame->time_is_estimated)
		append_details(text, blame->syscall, "time estimated from samples");
	else
		append_details(text, blame->syscall, limit ? limit : blame->device);
}

static char *with_priority(const struct qp_thread *thread, enum qp_policy policy, int32_t priority)
{
	g_autofree char *scheduling = qp_scheduling_text(policy, priority);
	return scheduling ? g_strdup_printf("%s (%s)", thread->name, scheduling)
			  : g_strdup(thread->name);
}

char *qp_preemption_text(const struct qp_blame *blame)
{
	if (blame->kind != QP_CAUSE_PREEMPTED || !blame->other ||
	    blame->other_priority == QP_NO_PRIORITY)
		return NULL;
	g_autofree char *winner =
		with_priority(blame->other, blame->other_policy, blame->other_priority);
	g_autofree char *loser = with_priority(blame->thread, blame->policy, blame->priority);
	return g_strdup_printf("%s ran in place of %s", winner, loser);
}

void qp_json_add_blame_details(json_t *object, const struct qp_blame *blame,
			       struct qp_faults faults)
{
	g_autofree char *text = qp_preemption_text(blame);
	qp_json_add_faults(object, faults);
	json_object_set_new(object, "time_estimated", json_boolean(blame->time_is_estimated));
	json_object_set_new(object, "limit", qp_limit_json(blame->limit));
	json_object_set_new(
		object, "preemption",
		text ? json_pack("{so so so}", "by",
				 qp_scheduling_json(blame->other_policy, blame->other_priority),
				 "of", qp_scheduling_json(blame->policy, blame->priority), "text",
				 qp_json_text(text))
		     : json_null());
}

static char *cpu_text(int32_t cpu)
{
	return cpu == QP_NO_CPU ? g_strdup("a CPU") : g_strdup_printf("CPU %d", cpu);
}

static char *other_text(const struct qp_link *link)
{
	guint count = link->namesakes.count;
	if (count > 1 && link->blame.kind == QP_CAUSE_PREEMPTED)
		return g_strdup_printf("%s (%u threads)", link->blame.other->name, count);
	if (count)
		return g_strdup(link->blame.other->name);
	g_autofree char *name = qp_thread_text(link->blame.other);
	if (!link->blame.other->pid || link->blame.other->pid == link->blame.thread->pid ||
	    link->blame.other->pid == link->blame.other->tid)
		return g_steal_pointer(&name);
	return g_strdup_printf("%s of process %d", name, link->blame.other->pid);
}

static char *what_it_did(const struct qp_link *link)
{
	g_autofree char *other = link->blame.other ? other_text(link) : NULL;
	g_autofree char *cpu = cpu_text(link->blame.cpu);
	switch (link->blame.kind) {
	case QP_CAUSE_OWN_CODE:
	case QP_CAUSE_THREAD:
		return g_strdup("ran");
	case QP_CAUSE_PREEMPTED:
		return g_strdup_printf("was kept off %s by %s", cpu, other);
	case QP_CAUSE_TIMER:
		return g_strdup(qp_syscall_is_sleep(link->blame.syscall) ? "slept"
									 : "waited for a timer");
	case QP_CAUSE_IO:
		return g_strdup("waited for I/O");
	case QP_CAUSE_INTERRUPT:
		return g_strdup(link->blame.state == QP_BLOCKED ? "waited for an interrupt"
								: "was held up by interrupts");
	case QP_CAUSE_WAKEUP_LATENCY:
		return g_strdup_printf("waited for the idle %s to take it up", cpu);
	case QP_CAUSE_FIBER:
		return g_strdup("was in another fiber");
	case QP_CAUSE_PROFILER:
		return g_strdup(link->blame.is_stall ? "was stalled in qprof's hooks"
						     : "ran qprof's hooks");
	case QP_CAUSE_PAGE_FAULT:
		return g_strdup(link->blame.state == QP_BLOCKED ? "waited in page faults"
								: "took page faults");
	case QP_CAUSE_KERNEL:
		return g_strdup("ran in the kernel");
	case QP_CAUSE_THROTTLED:
		return g_strdup("was throttled");
	case QP_CAUSE_TIMER_LATE:
		return g_strdup("slept on after its deadline");
	case QP_CAUSE_READY:
		if (link->blame.limit)
			return g_strdup(
				"was preempted or throttled; the trace does not show which");
		return g_strdup_printf("waited for %s; the trace does not show who had it", cpu);
	case QP_CAUSE_BLOCKED:
		return other ? g_strdup_printf("was woken by %s, or by an interrupt on its CPU",
					       other)
			     : g_strdup("was blocked; the trace does not show who woke it");
	case QP_CAUSE_WAIT:
		return g_strdup_printf(link->blame.state == QP_BLOCKED
					       ? "waited for %s"
					       : "was yet to be started by %s",
				       other);
	case QP_CAUSE_UNKNOWN:
		break;
	}
	return g_strdup("was in a state that the trace does not show");
}

char *qp_link_text(const struct qp_link *link)
{
	const struct qp_thread *thread = link->blame.thread;
	bool is_one_of_many = link->namesakes.count && link->waiter;
	g_autofree char *who = is_one_of_many ? g_strdup(thread->name) : qp_thread_text(thread);
	g_autofree char *what = what_it_did(link);
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%s %s", who, what);
	if (link->blame.kind == QP_CAUSE_WAIT && qp_syscall_waits_for_lock(link->blame.syscall))
		g_string_append(text, " to release a lock");
	else if (link->blame.kind == QP_CAUSE_WAIT && link->blame.syscall)
		g_string_append_printf(text, ", in %s", link->blame.syscall);
	else
		qp_append_blame_details(text, &link->blame, link->faults);
	return g_string_free(text, FALSE);
}

char *qp_marked_stack_text(struct qp_symbolizer *symbolizer, const struct qp_stack *stack,
			   bool estimated)
{
	g_autofree char *names = qp_stack_label(symbolizer, stack);
	return g_strconcat(estimated && stack ? "~" : "", names, NULL);
}

char *qp_place_text(const struct qp_short_stacks *stacks, const struct qp_thread *thread,
		    const struct qp_stack *stack, bool estimated, unsigned room)
{
	g_autofree char *name = qp_text_printable(thread->name[0] ? thread->name : "a thread");
	g_autofree char *opening =
		g_strconcat(name, stack ? " in " : "", estimated && stack ? "~" : "", NULL);
	g_autofree char *names =
		qp_short_stack_text(stacks, stack, qp_room_beside(room, qp_text_width(opening)));
	return g_strconcat(opening, names, NULL);
}

static void append_function(GString *text, struct qp_symbolizer *symbolizer,
			    const struct qp_thread *thread, const struct qp_stack *stack,
			    bool estimated)
{
	if (stack)
		g_string_append_printf(text, " in %s%s", estimated ? "~" : "",
				       qp_symbolizer_label(symbolizer, stack->function));
	else if (thread->has_calls)
		g_string_append(text, " outside its recorded calls");
}

static const char *opening_of(enum qp_cause_kind kind)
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
		[QP_CAUSE_PROFILER] = "qprof's own time in",
		[QP_CAUSE_PAGE_FAULT] = "page faults of",
		[QP_CAUSE_KERNEL] = "the kernel's work for",
		[QP_CAUSE_THROTTLED] = "throttling of",
		[QP_CAUSE_TIMER_LATE] = "a late timer of",
		[QP_CAUSE_READY] = "no CPU for",
		[QP_CAUSE_BLOCKED] = "a wait of",
	};
	return openings[kind];
}

static void append_culprit(GString *text, struct qp_symbolizer *symbolizer,
			   const struct qp_cause *cause)
{
	g_autofree char *who =
		cause->threads > 1
			? g_strdup_printf("%s (%u threads)", cause->thread->name, cause->threads)
			: qp_thread_text(cause->thread);
	if (cause->kind == QP_CAUSE_PROFILER) {
		g_string_append_printf(text, "%s %s",
				       cause->is_stall ? "stalls of" : "the hooks of", who);
	} else {
		g_string_append(text, who);
		append_function(text, symbolizer, cause->thread, cause->stack, cause->estimated);
	}
	if (cause->with_callees)
		g_string_append(text, " and below");
	qp_append_blame_details(text, &cause->longest->blame, cause->faults);
}

char *qp_cause_text(struct qp_symbolizer *symbolizer, const struct qp_cause *cause)
{
	GString *text = g_string_new(opening_of(cause->kind));
	g_string_append_c(text, ' ');
	append_culprit(text, symbolizer, cause);
	return g_string_free(text, FALSE);
}

static void append_call_length(GString *text, const struct qp_why *why)
{
	const struct qp_call_in_context *found = &why->found;
	const struct qp_stored_call *call = &found->call;
	uint64_t wall_ns = why->explanation->wall_ns;
	uint64_t median_ns = qp_times_wall(&found->median.times);
	g_string_printf(text, "%s: call %" PRIu64 " of %" PRIu64 " took %s%s", why->row->label,
			found->number, found->count, call->complete ? "" : "at least ",
			qp_duration_format(wall_ns).text);
	if (median_ns && found->count > 1 && call->complete) {
		double ratio = (double)wall_ns / (double)median_ns;
		g_string_append_printf(text, ", %.*f times the median", ratio < 10 ? 1 : 0, ratio);
	}
}

static char *describe_call(const struct qp_why *why)
{
	const struct qp_stored_call *call = &why->found.call;
	const struct qp_facts *facts = qp_why_facts(why);
	g_autofree char *who = qp_thread_text(call->thread);
	g_autofree char *tags = qp_tags_text(why->found.tags);
	GString *text = g_string_new(NULL);
	if (why->row)
		append_call_length(text, why);
	else
		g_string_printf(text, "The wait took %s%s", call->complete ? "" : "at least ",
				qp_duration_format(why->explanation->wall_ns).text);
	g_string_append_printf(text, ". It began at %.6fs in thread %s",
			       (double)(call->during.begin_ns - facts->first_ns) / 1e9, who);
	if (why->profile->models->len > 1 && facts->host)
		g_string_append_printf(text, " on %s", facts->host);
	g_string_append_c(text, '.');
	if (*tags)
		g_string_append_printf(text, " Tags: %s", tags);
	return g_string_free(text, FALSE);
}

static double percent_of(const struct qp_why *why, uint64_t ns)
{
	return 100 * (double)ns / (double)why->explanation->wall_ns;
}

static void append_how_it_held_up(GString *text, const struct qp_why *why,
				  const struct qp_link *link)
{
	const struct qp_blame *blame = &link->blame;
	if (link->waiter && blame->kind == QP_CAUSE_PREEMPTED) {
		g_autofree char *who = qp_thread_text(blame->thread);
		g_string_append_printf(text, ", while the %s waited for %s",
				       why->row ? "call" : "thread",
				       link->namesakes.count ? blame->thread->name : who);
		append_function(text, why->profile->symbolizer, blame->thread, blame->stack,
				blame->estimated);
	} else if (link->waiter && blame->kind != QP_CAUSE_THREAD) {
		g_string_append_printf(text, ", which the %s was waiting for",
				       why->row ? "call" : "thread");
	}
}

/* Names the largest causes of one kind. Their shares are given only if there are several. */
static char *describe_kind(const struct qp_why *why, enum qp_cause_kind kind)
{
	uint64_t whole_ns = why->explanation->ns_by_kind[kind];
	uint64_t left_ns = whole_ns;
	const struct qp_cause *named[MAX_CULPRITS];
	guint count = 0;
	QP_FOR_EACH(const struct qp_cause, cause, why->explanation->causes) {
		if (cause->kind != kind || count == MAX_CULPRITS ||
		    (count && qp_permille(cause->ns, whole_ns) < LEAST_CULPRIT_PERMILLE))
			continue;
		named[count++] = cause;
		left_ns -= cause->ns;
	}
	bool has_others = qp_permille(left_ns, whole_ns) >= LEAST_CULPRIT_PERMILLE;
	GString *text = g_string_new(opening_of(kind));
	for (guint i = 0; i < count; i++) {
		g_string_append(text, !i ? " " : i + 1 < count || has_others ? ", " : " and ");
		append_culprit(text, why->profile->symbolizer, named[i]);
		if (count > 1 || has_others)
			g_string_append_printf(text, " for %s",
					       qp_duration_format(named[i]->ns).text);
	}
	if (has_others)
		g_string_append(text, " and others");
	else if (count == 1)
		append_how_it_held_up(text, why, named[0]->longest);
	return g_string_free(text, FALSE);
}

char *qp_why_headline(const struct qp_why *why)
{
	return why->explanation->wall_ns ? describe_kind(why, why->explanation->largest_kind)
					 : NULL;
}

static char *rank_kind(const struct qp_why *why, const char *rank, enum qp_cause_kind kind)
{
	uint64_t ns = why->explanation->ns_by_kind[kind];
	g_autofree char *what = describe_kind(why, kind);
	return g_strdup_printf("%s, %s (%.0f%%): %s.", rank, qp_duration_format(ns).text,
			       percent_of(why, ns), what);
}

char *qp_why_overhead_warning(const struct qp_why *why)
{
	uint64_t ns = why->explanation->ns_by_kind[QP_CAUSE_PROFILER];
	if (qp_permille(ns, why->explanation->wall_ns) <= NOTABLE_PERMILLE)
		return NULL;
	return g_strdup_printf(
		"%.0f%% of this call is qprof's own time, so it would be shorter unrecorded. Build "
		"its tiny functions without hooks (-finstrument-functions-exclude-function-list), "
		"or "
		"leave them out with 'qprof record --exclude', which costs less but not nothing.",
		percent_of(why, ns));
}

char *qp_inversion_text(const struct qp_explanation *explanation)
{
	const struct qp_link *link = explanation->inversion;
	g_autofree char *high =
		with_priority(link->inverted->blame.thread, link->inverted->blame.policy,
			      link->inverted->blame.priority);
	g_autofree char *low =
		with_priority(link->blame.thread, link->blame.policy, link->blame.priority);
	g_autofree char *middle = with_priority(link->blame.other, link->blame.other_policy,
						link->blame.other_priority);
	bool on_lock = qp_syscall_waits_for_lock(link->waiter->blame.syscall);
	return g_strdup_printf(
		"Priority inversion: %s waited for %s, which %s kept off the CPU. %s", high, low,
		middle,
		on_lock ? "Use a lock with priority inheritance (PTHREAD_PRIO_INHERIT), or do not "
			  "share it between these threads."
			: "Raise the priority of the thread that is waited for; if the wait is for "
			  "a mutex, use PTHREAD_PRIO_INHERIT.");
}

static char *describe_delay(const struct qp_why *why)
{
	g_autofree char *who = qp_thread_text(why->found.call.thread);
	uint64_t late_ns = qp_interval_length(why->during);
	return g_strdup_printf("%s: call %" PRIu64 " of %" PRIu64
			       " began %s%s, with a period of %s. It was due at "
			       "%.6fs in thread %s.",
			       why->row->label, why->found.number, why->found.count,
			       late_ns ? qp_duration_format(late_ns).text : "on time",
			       late_ns ? " late" : "", qp_duration_format(why->period_ns).text,
			       (double)(why->during.begin_ns - qp_why_facts(why)->first_ns) / 1e9,
			       who);
}

GPtrArray *qp_why_summary(const struct qp_why *why)
{
	GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(sentences, why->period_ns ? describe_delay(why) : describe_call(why));
	const uint64_t *ns_by_kind = why->explanation->ns_by_kind;
	enum qp_cause_kind largest = why->explanation->largest_kind;
	enum qp_cause_kind next = QP_CAUSE_WAIT; /* which never has time of its own */
	for (enum qp_cause_kind kind = 0; kind < QP_CAUSE_KIND_COUNT; kind++)
		if (kind != largest && ns_by_kind[kind] > ns_by_kind[next])
			next = kind;
	if (ns_by_kind[largest])
		g_ptr_array_add(sentences, rank_kind(why, "Largest cause", largest));
	if (qp_permille(ns_by_kind[next], why->explanation->wall_ns) >= NOTABLE_PERMILLE)
		g_ptr_array_add(sentences, rank_kind(why, "Next", next));
	if (why->explanation->inversion)
		g_ptr_array_add(sentences, qp_inversion_text(why->explanation));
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
		if (link->blame.kind == QP_CAUSE_BLOCKED && link->blame.other)
			return true;
	return false;
}

static bool has_estimated_stack(const struct qp_explanation *explanation)
{
	QP_FOR_EACH(const struct qp_link, link, explanation->all_links)
		if (link->blame.estimated || link->blame.other_is_estimated)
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
	const char *missing = qp_missing_for_waits(qp_why_facts(why));
	if (missing)
		g_ptr_array_add(notes, g_strdup(missing));
	if (qp_why_facts(why)->scheduler != QP_SCHEDULER_NONE)
		qp_note_blind_spots(notes, qp_why_facts(why), why->explanation->ns_by_kind);
	if (has_doubtful_waker(why->explanation))
		g_ptr_array_add(notes, g_strdup(QP_MISSING_INTERRUPTS));
	if (!why->found.call.complete && !why->row)
		g_ptr_array_add(notes,
				g_strdup("The start or the end of the wait was not recorded, "
					 "so only its known part is explained."));
	else if (!why->found.call.complete && !why->period_ns)
		g_ptr_array_add(notes,
				g_strdup("The call is incomplete: its entry or its exit was "
					 "not recorded, so only its known part is explained."));
	if (why->row && why->found.has_folded)
		g_ptr_array_add(notes, describe_sums(why));
	if (has_estimated_stack(why->explanation))
		g_ptr_array_add(notes, g_strdup(QP_ESTIMATED_STACKS));
	if (why->explanation->sampled_every_ns)
		g_ptr_array_add(
			notes,
			g_strdup_printf(
				"A thread made so many calls that its stack was looked at "
				"only every %s: how its running time is split among stacks "
				"is an estimate.",
				qp_duration_format(why->explanation->sampled_every_ns).text));
	return notes;
}
