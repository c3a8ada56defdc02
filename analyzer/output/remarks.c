#include "analyzer/output/remarks.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/input/span_rule.h"
#include "analyzer/model/untimed_calls.h"
#include "analyzer/output/dropped.h"
#include "analyzer/output/labels.h"
#include "analyzer/output/overhead_warnings.h"
#include "analyzer/output/unrecorded.h"
#include "common/duration.h"
#include "common/loops.h"

#define MAX_ENDINGS 8

static void add_once(GPtrArray *sentences, char *sentence)
{
	if (g_ptr_array_find_with_equal_func(sentences, sentence, g_str_equal, NULL))
		g_free(sentence);
	else
		g_ptr_array_add(sentences, sentence);
}

/* Samples touch a little of every stripped file, which is not worth a warning for each. */
static bool is_rarely_sampled(const struct qp_row *row, uint64_t samples)
{
	return qp_figures_are_estimated(row->figures) && row->figures->samples < samples / 20;
}

static void add_missing_names(const struct qp_profile *profile, GPtrArray *warnings)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) reasons = g_ptr_array_new();
	uint64_t samples = 0;
	QP_FOR_EACH(struct qp_model, model, profile->models)
		samples += qp_model_facts(model)->samples;
	QP_FOR_EACH(const struct qp_row, row, profile->rows) {
		gpointer reason = (gpointer)row->function->unnamed_reason;
		guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, reason));
		if (reason && !is_rarely_sampled(row, samples) &&
		    g_hash_table_insert(counts, reason, GUINT_TO_POINTER(count + 1)))
			g_ptr_array_add(reasons, reason);
	}
	QP_FOR_EACH(const char, reason, reasons) {
		guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, reason));
		g_ptr_array_add(warnings,
				g_strdup_printf("%u %s no name: %s", count,
						count == 1 ? "function has" : "functions have",
						reason));
	}
}

static void add_losses(const struct qp_profile *profile, GPtrArray *warnings)
{
	uint64_t of_scheduler = MIN(profile->lost_scheduler_events, profile->lost_events);
	if (profile->lost_events > of_scheduler)
		g_ptr_array_add(
			warnings,
			g_strdup_printf("%" PRIu64 " events were lost. Their time is unknown "
					"and their calls are missing; record fewer functions, "
					"or with larger buffers.",
					profile->lost_events - of_scheduler));
	if (of_scheduler)
		g_ptr_array_add(
			warnings,
			g_strdup_printf("%" PRIu64 " scheduler events were lost, so some states "
					"and causes are unknown; record on a quieter machine, or "
					"give the recorder more of a CPU.",
					of_scheduler));
}

GPtrArray *qp_profile_warnings(const struct qp_profile *profile)
{
	GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
	QP_FOR_EACH(struct qp_model, model, profile->models) {
		const char *host = qp_model_facts(model)->host;
		bool names_host = profile->models->len > 1 && host && *host;
		QP_FOR_EACH(const char, note, qp_model_notes(model))
			add_once(warnings, names_host ? g_strdup_printf("%s: %s", host, note)
						      : g_strdup(note));
	}
	add_losses(profile, warnings);
	add_missing_names(profile, warnings);
	qp_unrecorded_add_remark(profile, true, warnings);
	qp_overhead_add_warnings(profile, warnings);
	return warnings;
}

void qp_profile_warn(const struct qp_profile *profile)
{
	g_autoptr(GPtrArray) warnings = qp_profile_warnings(profile);
	QP_FOR_EACH(const char, warning, warnings)
		qp_warn("%s", warning);
}

static const char *source_limit(const struct qp_facts *facts)
{
	if (facts->scheduler == QP_SCHEDULER_NONE)
		return "The trace has no scheduler events, so the state of all time is unknown. "
		       "'qprof doctor' lists the sources that work here.";
	if (facts->scheduler == QP_SCHEDULER_SELF)
		return "The 'self' source has no wake-ups: it measures the amount of each state "
		       "between two hooks, and time taken by a hypervisor shows as blocked.";
	if (!facts->has_wakeups && facts->has_run_delays)
		return "There are no wake-ups: ready time after a wait is the kernel's run-queue "
		       "delay, shared among the waits of a few milliseconds. It is unknown where a "
		       "thread ended before it could be read.";
	if (!facts->has_wakeups)
		return "The scheduler source has no wake-ups, so the wait for a CPU after a sleep "
		       "counts as blocked, not as ready.";
	return NULL;
}

char *qp_ending_text(int signal, int status)
{
	if (signal == QP_SIGNAL_UNKNOWN)
		return g_strdup("ended abruptly");
	if (!signal)
		return g_strdup_printf("exited with status %d", status);
	const char *name = sigabbrev_np(signal);
	return name ? g_strdup_printf("died of SIG%s", name)
		    : g_strdup_printf("died of signal %d", signal);
}

static void add_endings(const struct qp_profile *profile, const struct qp_model *model,
			GPtrArray *footnotes)
{
	unsigned count = 0;
	QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(model)) {
		if (!thread->selected || !thread->process_end.is_known || !thread->last_stack ||
		    ++count > MAX_ENDINGS)
			continue;
		g_autofree char *ending =
			qp_ending_text(thread->process_end.signal, thread->process_end.status);
		g_autofree char *who = qp_thread_text(thread);
		g_autofree char *stack = qp_stack_label(profile->symbolizer, thread->last_stack);
		g_ptr_array_add(footnotes, g_strdup_printf("Process %d %s, with %s in: %s",
							   thread->pid, ending, who, stack));
	}
	if (count > MAX_ENDINGS)
		g_ptr_array_add(footnotes,
				g_strdup_printf("%u more threads ended inside calls; --format json "
						"has each one's last_stack.",
						count - MAX_ENDINGS));
}

static void add_cut_stacks(const struct qp_sample_facts *sampling, GPtrArray *footnotes)
{
	const struct {
		uint64_t count;
		const char *explanation;
	} cuts[] = {
		{ sampling->truncated,
		  "; if the stacks are deep, record with a larger --sample-stack." },
		{ sampling->cut_by_probe,
		  ", because the kernel has replaced the return address of a probed function that "
		  "ends in a jump. Record --sample and --probe apart." },
		{ sampling->cut_in_generated_code,
		  ", because they pass through code that was made at run time and keeps no frame "
		  "pointer. Have the runtime keep one (Java: -XX:+PreserveFramePointer)." },
		{ sampling->cut_without_rules,
		  ", because they pass through code with neither unwind tables nor frame pointers. "
		  "Build it with -fasynchronous-unwind-tables." },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cuts); i++) {
		double percent = 100.0 * (double)cuts[i].count / (double)sampling->taken;
		if (cuts[i].count > sampling->taken / 100)
			add_once(footnotes,
				 g_strdup_printf("%.0f%% of the samples lack their outer callers%s",
						 percent, cuts[i].explanation));
	}
}

static void add_sampling(const struct qp_facts *facts, GPtrArray *footnotes)
{
	const struct qp_sample_facts *sampling = &facts->sampling;
	if (!sampling->taken)
		return;
	add_once(footnotes,
		 g_strdup("Functions with no calls, marked ~, have estimates from samples: the "
			  "fewer samples, the less exact."));
	if (sampling->polled > sampling->taken / 10)
		add_once(footnotes, g_strdup("The stacks of waits were polled, so short waits may "
					     "be misplaced."));
	add_cut_stacks(sampling, footnotes);
}

GPtrArray *qp_profile_footnotes(const struct qp_profile *profile)
{
	GPtrArray *footnotes = g_ptr_array_new_with_free_func(g_free);
	QP_FOR_EACH(struct qp_model, model, profile->models) {
		const struct qp_facts *facts = qp_model_facts(model);
		const char *counted = qp_model_counted_remark(model);
		if (counted)
			add_once(footnotes, g_strdup(counted));
		/* A gmon file has no events, and no scheduler to speak of. */
		if (source_limit(facts) && (!counted || facts->first_ns))
			add_once(footnotes, g_strdup(source_limit(facts)));
		add_sampling(facts, footnotes);
		add_endings(profile, model, footnotes);
	}
	qp_unrecorded_add_remark(profile, false, footnotes);
	qp_dropped_add_footnote(profile, footnotes);
	qp_overhead_add_footnote(profile, footnotes);
	return footnotes;
}

char *qp_profile_heading(const struct qp_profile *profile)
{
	GString *text = g_string_new(NULL);
	const struct qp_facts *facts = qp_model_facts(profile->models->pdata[0]);
	if (profile->models->len > 1) {
		g_string_printf(text, "%u recordings, merged", profile->models->len);
	} else {
		if (facts->command && *facts->command)
			g_string_printf(text, "%s: ", facts->command);
		g_string_append(text, qp_duration_format(facts->end_ns - facts->begin_ns).text);
		if (facts->host && *facts->host)
			g_string_append_printf(text, " on %s", facts->host);
	}
	g_string_append_printf(text, "; scheduler: %s", qp_scheduler_name(profile->scheduler));
	if (facts->clock)
		g_string_append_printf(text, "; clock: %s", facts->clock);
	return g_string_free(text, FALSE);
}

static const char *find_known_cause(const struct qp_profile *profile, const char *otherwise)
{
	QP_FOR_EACH(struct qp_model, model, profile->models)
		if (qp_model_facts(model)->why_no_calls)
			return qp_model_facts(model)->why_no_calls;
	QP_FOR_EACH(struct qp_model, model, profile->models)
		QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(model))
			if (thread->attached)
				return "no call began or ended while qprof was attached: attach "
				       "for "
				       "longer, or with --sample";
	return otherwise;
}

const char *qp_profile_why_no_functions(const struct qp_profile *profile)
{
	QP_FOR_EACH(struct qp_model, model, profile->models) {
		if (qp_model_facts(model)->has_steps)
			return "no call lies within --pid, --tid, --begin and --end; widen them";
		if (qp_model_facts(model)->damaged)
			return "the part of the trace that can be read has no function calls";
	}
	QP_FOR_EACH(struct qp_model, model, profile->models)
		if (qp_model_facts(model)->has_user_marks)
			return "the trace has no function calls, but it has the program's own "
			       "events: 'qprof report --trace' lists them, and --span " QP_SPAN_FORM
			       " makes calls of them";
	if (profile->has_chosen_end)
		return "no call lies before --end: choose a later time, or leave it out";
	return find_known_cause(profile,
				"the trace has no function calls: build the program with "
				"'qprof cc' or -finstrument-functions, or record it with --sample");
}

bool qp_profile_check_has_functions(const struct qp_profile *profile, GError **error)
{
	return profile->rows->len || qp_fail(error, "%s", qp_profile_why_no_functions(profile));
}

bool qp_profile_check_not_empty(const struct qp_profile *profile, GError **error)
{
	bool is_narrowed = profile->has_chosen_end;
	bool damaged = false;
	QP_FOR_EACH(struct qp_model, model, profile->models) {
		damaged |= qp_model_facts(model)->damaged;
		QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(model)) {
			if (qp_thread_is_listed(thread))
				return true;
			is_narrowed |= thread->scheduled || thread->has_calls;
		}
	}
	if (profile->rows->len)
		return true;
	if (is_narrowed)
		return qp_fail(error, "no thread lies within --pid, --tid, --begin and --end: "
				      "'qprof report --threads' shows what the trace has");
	if (damaged)
		return qp_fail(error,
			       "nothing can be read from this trace: copy or record it again");
	return qp_fail(
		error, "%s",
		find_known_cause(
			profile,
			"the trace has neither function calls nor scheduler events: build the "
			"program with 'qprof cc' or -finstrument-functions, or record it with "
			"--sample"));
}
