#include "analyzer/output/unrecorded.h"

#include "analyzer/output/labels.h"
#include "common/duration.h"
#include "common/loops.h"
#include "common/numbers.h"

#define MAX_NAMED 5

struct unrecorded {
	const struct qp_thread *thread;
	uint64_t ns;
};

static int compare_lengths(gconstpointer left, gconstpointer right)
{
	return qp_larger_first(((const struct unrecorded *)left)->ns,
			       ((const struct unrecorded *)right)->ns);
}

/* Samples show where a thread was, and LTTng-UST's threads are not the program's. */
static bool can_lack_calls(const struct qp_thread *thread)
{
	return thread->selected && thread->attached && !thread->sampled &&
	       !g_str_has_suffix(thread->name, "-ust");
}

static uint64_t suspended_ns(const struct qp_thread *thread)
{
	uint64_t since_ns = thread->suspended_since_ns ?: thread->end_ns;
	return thread->suspended_ns + thread->end_ns - MIN(thread->end_ns, since_ns);
}

/* `ns` is the part of `outside` in which calls were recorded. */
static bool is_worth_a_warning(const struct qp_thread *thread, const struct qp_times *outside,
			       uint64_t ns)
{
	uint64_t wall_ns = qp_times_wall(&thread->times);
	uint64_t first_ns = CLAMP(thread->first_call_ns, thread->begin_ns, thread->end_ns);
	uint64_t last_ns = CLAMP(thread->last_call_ns, first_ns, thread->end_ns);
	uint64_t at_ends_ns = MIN(wall_ns - MIN(wall_ns, last_ns - first_ns), ns);
	return at_ends_ns > wall_ns / 2 || MIN(outside->ns[QP_RUNNING], ns) > wall_ns / 5;
}

static void find_threads(struct qp_model *model, bool as_warning, GArray *found)
{
	QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(model)) {
		uint64_t wall_ns = qp_times_wall(&thread->times);
		uint64_t ns = wall_ns -
			      MIN(wall_ns, qp_times_wall(&thread->in_calls) + suspended_ns(thread));
		if (!can_lack_calls(thread) || ns <= wall_ns / 5)
			continue;
		struct qp_times outside = qp_times_since(&thread->times, &thread->in_calls);
		/* Whoever chose the functions expects time outside them. */
		bool warns = !qp_model_facts(model)->is_filtered &&
			     is_worth_a_warning(thread, &outside, ns);
		if (warns == as_warning)
			g_array_append_val(found, ((struct unrecorded){ thread, ns }));
	}
}

void qp_unrecorded_add_remark(const struct qp_profile *profile, bool as_warning,
			      GPtrArray *sentences)
{
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct unrecorded));
	QP_FOR_EACH(struct qp_model, model, profile->models)
		find_threads(model, as_warning, found);
	if (!found->len)
		return;
	g_array_sort(found, compare_lengths);
	GString *text = g_string_new("A call that was open throughout the attach is missing, with "
				     "its own time. In no recorded call:");
	for (guint i = 0; i < MIN(found->len, MAX_NAMED); i++) {
		const struct unrecorded *entry = &g_array_index(found, struct unrecorded, i);
		g_autofree char *who = qp_thread_text(entry->thread);
		g_string_append_printf(
			text, "%s %s for %s of %s", i ? "," : "", who,
			qp_duration_format(entry->ns).text,
			qp_duration_format(qp_times_wall(&entry->thread->times)).text);
	}
	if (found->len > MAX_NAMED)
		g_string_append_printf(text, " and %u more threads", found->len - MAX_NAMED);
	g_string_append(text, ". Attach with --sample to see where, or start the program with "
			      "'qprof record'.");
	g_ptr_array_add(sentences, g_string_free(text, FALSE));
}
