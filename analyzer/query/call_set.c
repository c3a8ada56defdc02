/* Up to three passes over the log: one measures the calls, one chooses, and one counts the rest. */
#include "analyzer/query/call_set.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/query/common_tags.h"
#include "analyzer/store/call_log.h"
#include "common/containers.h"
#include "common/duration.h"
#include "common/loops.h"
#include "common/numbers.h"

#define TYPICAL_CALLS 1000
#define MAX_TAG_NAMES 12
/* A length that the distribution gives is off by less than one such part. */
#define DURATION_TOLERANCE 100
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static bool is_word_character(char character)
{
	return g_ascii_isalnum(character) || character == '_';
}

/* The name's last word, as in "file.c:ns::run(int)", must be a word of the symbol. */
static bool may_be_named(const void *data, const struct qp_function *function)
{
	const char *name = data;
	if (function->kind == QP_FUNCTION_LABEL)
		return strstr(function->name, name);
	const char *symbol = function->module
				     ? qp_module_recorded_name(function->module, function->offset)
				     : NULL;
	const char *end = name + strcspn(name, "(<. "), *start = end;
	while (start > name && is_word_character(start[-1]))
		start--;
	size_t length = (size_t)(end - start);
	if (!symbol || !length)
		return false;
	bool is_mangled = symbol[0] == '_' && g_ascii_isupper(symbol[1]);
	for (const char *at = symbol; *at; at++)
		if (strncmp(at, start, length) == 0 &&
		    (is_mangled ? at > symbol && g_ascii_isdigit(at[-1])
				: (at == symbol || !is_word_character(at[-1])) &&
					  !is_word_character(at[length])))
			return true;
	return g_str_equal(symbol, name);
}

struct qp_store_plan qp_plan_with_log_of(struct qp_store_plan plan, const char *name)
{
	plan.logs = may_be_named;
	plan.logs_data = name;
	return plan;
}

struct chooser {
	const struct qp_store *store;
	const struct qp_store *logged; /* the same, or another reading */
	const struct qp_call_filter *filter;
	struct qp_call_set *set;
	/* Of the log that is being read. */
	guint host;
	bool is_on_host;

	struct qp_durations durations; /* of the selected calls, if those are not all */
	uint64_t wanted, kept;         /* how many calls qualify at most, and how many are kept */
	uint64_t least_ns;             /* no shorter call can be kept */
	uint64_t median_ns, median_off_ns; /* and how far the call that stands for it is off */
	uint64_t typical_from_ns, typical_to_ns, typical_hashes;

	/* While the log is in order of entry, as that of one thread is, a count numbers its calls.
	 */
	uint64_t passed, latest_begin_ns;
	bool is_out_of_order;

	GPtrArray *in_order; /* otherwise: the calls to number */
	uint64_t *earlier;   /* for each: the calls between it and the one before */
	guint latest_place;
};

static bool is_of_row(const void *data, const struct qp_function *function)
{
	const struct chooser *chooser = data;
	return qp_store_row_of(chooser->store, function) == chooser->filter->row;
}

static bool has_logs(const struct chooser *chooser)
{
	QP_FOR_EACH(const struct qp_host_store, host, chooser->store->hosts)
		QP_FOR_EACH(const struct qp_function, function,
			    qp_functions_all(qp_model_functions(host->model)))
			if (function->is_recorded && is_of_row(chooser, function) &&
			    !qp_host_store_has_log(host, function))
				return false;
	return true;
}

static void read_logs(struct chooser *chooser, qp_visit_logged_calls *visit)
{
	const char *chosen = chooser->filter->host;
	for (chooser->host = 0; chooser->host < chooser->logged->hosts->len; chooser->host++) {
		const struct qp_host_store *host = chooser->logged->hosts->pdata[chooser->host];
		chooser->is_on_host =
			!chosen || !g_strcmp0(chosen, qp_model_facts(host->model)->host);
		QP_FOR_EACH(const struct qp_function, function,
			    qp_functions_all(qp_model_functions(host->model)))
			if (function->is_recorded && is_of_row(chooser, function))
				qp_host_store_visit_log(host, function, visit, chooser);
	}
}

static bool has_tag(const struct qp_tags *tags, const struct qp_tag_condition *condition)
{
	QP_FOR_EACH_TAG(tag, tags)
		if (g_str_equal(tag.name, condition->name))
			return tag.text ? g_str_equal(tag.text, condition->value)
					: condition->is_number && tag.number == condition->number;
	return false;
}

static inline bool is_selected(const struct chooser *chooser, const struct qp_tags *tags)
{
	QP_FOR_EACH_VALUE(const struct qp_tag_condition, condition, chooser->filter->tags)
		if (!has_tag(tags, condition))
			return false;
	return chooser->is_on_host;
}

/* Calls that were only counted are shorter than any other, and stand as of no length. */
static void measure_calls(void *data, const struct qp_logged_calls *calls)
{
	struct chooser *chooser = data;
	if (!calls->first.complete || !is_selected(chooser, calls->tags))
		return;
	for (size_t i = 0; i < calls->count; i++)
		qp_durations_add_many(&chooser->durations, qp_interval_length(calls->during[i]),
				      MAX(calls->first.folded, 1));
}

/* How many calls are no longer than this, about. */
static uint64_t count_up_to(const struct qp_durations *durations, uint64_t ns)
{
	uint64_t low = 0;
	for (uint64_t high = qp_durations_timed(durations); low < high;) {
		uint64_t middle = high - (high - low) / 2;
		if (qp_durations_at_rank(durations, middle) <= ns)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

static uint64_t at_least(const struct qp_durations *durations, uint64_t rank)
{
	uint64_t ns = qp_durations_at_rank(durations, rank);
	return ns - ns / DURATION_TOLERANCE;
}

static void plan_choice(struct chooser *chooser, const struct qp_durations *durations)
{
	const struct qp_call_filter *filter = chooser->filter;
	uint64_t count = chooser->set->selected = qp_durations_timed(durations);
	chooser->set->max_ns = durations->max_ns;
	chooser->median_ns = qp_durations_percentile(durations, 50);
	chooser->median_off_ns = UINT64_MAX;
	chooser->wanted = filter->slowest ? filter->slowest : UINT64_MAX;
	if (filter->slowest_share)
		chooser->wanted =
			(uint64_t)((unsigned __int128)count * filter->slowest_share / QP_ALL_CALLS);
	chooser->kept = MIN(chooser->wanted, filter->most ? filter->most : QP_MAX_CHOSEN_CALLS);
	chooser->kept = MIN(chooser->kept, QP_MAX_CHOSEN_CALLS);
	if (chooser->kept < count)
		chooser->least_ns = at_least(durations, count - chooser->kept);

	uint64_t others = count - MIN(chooser->wanted, count);
	if (filter->slower_than_ns)
		others = MAX(others, count_up_to(durations, filter->slower_than_ns));
	if (!others)
		return;
	chooser->typical_from_ns = at_least(durations, (others + 3) / 4);
	chooser->typical_to_ns = qp_durations_at_rank(durations, (3 * others + 3) / 4);
	chooser->typical_to_ns += chooser->typical_to_ns / DURATION_TOLERANCE;
	chooser->typical_hashes = UINT64_MAX / MAX(others / 2 / TYPICAL_CALLS, 1);
}

static uint64_t length_of(const struct qp_chosen_call *chosen)
{
	return qp_interval_length(chosen->call.during);
}

static int compare_slowest_first(gconstpointer left, gconstpointer right)
{
	const struct qp_chosen_call *a = left;
	const struct qp_chosen_call *b = right;
	if (length_of(a) != length_of(b))
		return qp_larger_first(length_of(a), length_of(b));
	return qp_smaller_first(a->call.during.begin_ns, b->call.during.begin_ns);
}

static void keep_slowest(struct chooser *chooser)
{
	GArray *slow = chooser->set->slow;
	g_array_sort(slow, compare_slowest_first);
	if (slow->len > chooser->kept) {
		chooser->least_ns =
			length_of(&g_array_index(slow, struct qp_chosen_call, chooser->kept));
		g_array_set_size(slow, (guint)chooser->kept);
	}
}

static struct qp_chosen_call copy_call(const struct chooser *chooser,
				       const struct qp_stored_call *call,
				       const struct qp_tags *tags)
{
	const struct qp_host_store *host = chooser->store->hosts->pdata[chooser->host];
	const GPtrArray *threads = qp_model_threads(host->model);
	struct qp_chosen_call chosen = { *call, chooser->host, chooser->passed,
					 qp_tags_copy(tags) };
	chosen.call.thread = threads->pdata[MIN(call->thread->index, threads->len - 1)];
	return chosen;
}

static void add_call(const struct chooser *chooser, GArray *calls,
		     const struct qp_stored_call *call, const struct qp_tags *tags)
{
	struct qp_chosen_call chosen = copy_call(chooser, call, tags);
	g_array_append_val(calls, chosen);
}

static inline bool is_typical(const struct chooser *chooser, struct qp_interval during)
{
	uint64_t ns = qp_interval_length(during);
	/* Taking every nth call could fall into step with the program. */
	return during.begin_ns * GOLDEN_RATIO < chooser->typical_hashes &&
	       chooser->typical_from_ns <= ns && ns <= chooser->typical_to_ns;
}

static inline bool is_nearer_median(const struct chooser *chooser, struct qp_interval during)
{
	uint64_t off_ns = qp_distance(qp_interval_length(during), chooser->median_ns);
	return off_ns <= chooser->median_off_ns &&
	       (off_ns < chooser->median_off_ns ||
		during.begin_ns < chooser->set->median.call.during.begin_ns);
}

static void consider_as_usual(struct chooser *chooser, const struct qp_stored_call *call,
			      const struct qp_tags *tags)
{
	if (is_typical(chooser, call->during))
		add_call(chooser, chooser->set->typical, call, tags);
	if (is_nearer_median(chooser, call->during)) {
		g_free(chooser->set->median.tags);
		chooser->set->median = copy_call(chooser, call, tags);
		chooser->median_off_ns =
			qp_distance(qp_interval_length(call->during), chooser->median_ns);
	}
}

static void choose_call(struct chooser *chooser, const struct qp_stored_call *call,
			const struct qp_tags *tags)
{
	struct qp_call_set *set = chooser->set;
	uint64_t ns = qp_interval_length(call->during);
	set->has_folded |= call->folded > 0;
	chooser->passed += MAX(call->folded, 1);
	chooser->is_out_of_order |= call->during.begin_ns <= chooser->latest_begin_ns;
	chooser->latest_begin_ns = call->during.begin_ns;
	if (call->folded || !is_selected(chooser, tags))
		return;
	if (call->complete) {
		consider_as_usual(chooser, call, tags);
	} else {
		set->incomplete++;
		set->longest_incomplete_ns = MAX(set->longest_incomplete_ns, ns);
		if (qp_call_filter_ranks(chooser->filter))
			return;
	}
	if (chooser->filter->slower_than_ns && ns <= chooser->filter->slower_than_ns)
		return;
	set->qualified++;
	if (ns < chooser->least_ns)
		return;
	add_call(chooser, set->slow, call, tags);
	if (set->slow->len > 2 * chooser->kept)
		keep_slowest(chooser);
}

/*
 * Nearly all selected, complete calls are only counted. This does that for them as choose_call()
 * would, and returns the place of the first that may need more.
 */
static size_t pass_over(struct chooser *chooser, const struct qp_logged_calls *calls, size_t first)
{
	uint64_t slower_than_ns = chooser->filter->slower_than_ns;
	uint64_t least_ns = slower_than_ns ? slower_than_ns + 1 : chooser->least_ns;
	uint64_t latest_ns = chooser->latest_begin_ns;
	size_t place = first;
	for (; place < calls->count; place++) {
		struct qp_interval during = calls->during[place];
		if (qp_interval_length(during) >= least_ns || is_typical(chooser, during) ||
		    is_nearer_median(chooser, during) ||
		    (during.begin_ns <= latest_ns && !chooser->is_out_of_order))
			break;
		latest_ns = during.begin_ns;
	}
	chooser->latest_begin_ns = latest_ns;
	chooser->passed += place - first;
	chooser->set->qualified += slower_than_ns ? 0 : place - first;
	return place;
}

static void choose_calls(void *chooser, const struct qp_logged_calls *calls)
{
	bool are_usual = calls->count > 1 && is_selected(chooser, NULL);
	for (size_t i = 0; i < calls->count; i++) {
		if (are_usual && (i = pass_over(chooser, calls, i)) == calls->count)
			break;
		struct qp_stored_call call = qp_logged_call(calls, i);
		choose_call(chooser, &call, calls->tags);
	}
}

static void drop_slow_from_typical(struct qp_call_set *set)
{
	QP_FOR_EACH_VALUE(struct qp_chosen_call, chosen, set->typical)
		chosen->number = 0;
	if (!set->slow->len)
		return;
	const struct qp_chosen_call *last =
		&g_array_index(set->slow, struct qp_chosen_call, set->slow->len - 1);
	for (guint i = set->typical->len; i--;)
		if (compare_slowest_first(&g_array_index(set->typical, struct qp_chosen_call, i),
					  last) <= 0)
			g_array_remove_index_fast(set->typical, i);
}

/* Of two that begin at once, as on a coarse clock, the longer one made the other. */
static inline bool begins_before(const struct qp_stored_call *a, const struct qp_stored_call *b)
{
	return a->during.begin_ns != b->during.begin_ns ? a->during.begin_ns < b->during.begin_ns
							: a->during.end_ns > b->during.end_ns;
}

static int compare_beginnings(gconstpointer left, gconstpointer right)
{
	const struct qp_stored_call *a = *(const struct qp_stored_call *const *)left;
	const struct qp_stored_call *b = *(const struct qp_stored_call *const *)right;
	return begins_before(b, a) - begins_before(a, b);
}

/* Of the first call to number that begins after this one. It is mostly the same as last time. */
static inline guint place_after(const struct chooser *chooser, const struct qp_stored_call *call)
{
	gpointer *calls = chooser->in_order->pdata;
	guint low = chooser->latest_place, high = chooser->in_order->len;
	if (low && begins_before(call, calls[low - 1]))
		low = 0;
	else if (low == high || begins_before(call, calls[low]))
		return low;
	while (low < high) {
		guint middle = low + (high - low) / 2;
		if (begins_before(call, calls[middle]))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static void count_calls(void *data, const struct qp_logged_calls *calls)
{
	struct chooser *chooser = data;
	struct qp_stored_call call = calls->first;
	for (size_t i = 0; i < calls->count; i++) {
		call.during = calls->during[i];
		chooser->latest_place = place_after(chooser, &call);
		chooser->earlier[chooser->latest_place] += MAX(call.folded, 1);
	}
	if (calls->tags && chooser->set->common_tags->len && call.complete &&
	    is_selected(chooser, calls->tags))
		qp_common_tags_count(chooser->set->common_tags, calls->tags);
}

static void count_the_rest(struct chooser *chooser)
{
	struct qp_call_set *set = chooser->set;
	g_autoptr(GPtrArray) in_order = chooser->in_order = g_ptr_array_new();
	QP_FOR_EACH_VALUE(struct qp_chosen_call, chosen, set->slow)
		g_ptr_array_add(in_order, chosen);
	if (set->median.call.thread)
		g_ptr_array_add(in_order, &set->median);
	g_ptr_array_sort(in_order, compare_beginnings);
	g_autofree uint64_t *earlier = chooser->earlier = g_new0(uint64_t, in_order->len + 1);
	read_logs(chooser, count_calls);

	uint64_t number = 1;
	for (guint i = 0; i < in_order->len; i++)
		((struct qp_chosen_call *)in_order->pdata[i])->number = number += earlier[i];
	qp_common_tags_judge(set->common_tags, set->slow->len,
			     set->selected - MIN(set->slow->len, set->selected));
}

static void note_tag_names(void *data, const struct qp_logged_calls *calls)
{
	GPtrArray *names = ((struct chooser *)data)->set->tag_names;
	QP_FOR_EACH_TAG(tag, calls->tags)
		if (names->len < MAX_TAG_NAMES &&
		    !g_ptr_array_find_with_equal_func(names, tag.name, g_str_equal, NULL))
			g_ptr_array_add(names, g_strdup(tag.name));
}

static void choose(struct chooser *chooser)
{
	const struct qp_call_filter *filter = chooser->filter;
	struct qp_call_set *set = chooser->set;
	bool selects_all = !filter->host && !filter->tags;
	if (!selects_all)
		read_logs(chooser, measure_calls);
	plan_choice(chooser, selects_all ? &filter->row->figures->durations : &chooser->durations);
	qp_durations_clear(&chooser->durations);

	read_logs(chooser, choose_calls);
	keep_slowest(chooser);
	set->qualified = MIN(set->qualified, chooser->wanted);
	drop_slow_from_typical(set);
	/* A folded call has no tags, so it is not among those that tags select. */
	if (set->has_folded && !filter->tags)
		set->median.call.thread = NULL;
	if (qp_call_filter_ranks(filter))
		qp_common_tags_propose(set->common_tags, set->slow);
	if (set->slow->len && (chooser->is_out_of_order || set->common_tags->len))
		count_the_rest(chooser);
	else if (filter->tags && !set->selected)
		read_logs(chooser, note_tag_names);
}

static void clear_chosen(gpointer chosen)
{
	g_free(((struct qp_chosen_call *)chosen)->tags);
}

static bool check_host(const struct qp_call_set *set, GError **error)
{
	for (guint host = 0; host < set->profile->models->len; host++)
		if (!set->filter.host ||
		    !g_strcmp0(set->filter.host, qp_call_set_facts(set, host)->host))
			return true;
	return qp_fail(error, "there is no host named '%s': 'qprof report --hosts' lists the hosts",
		       set->filter.host);
}

static bool check_has_single_calls(const struct qp_row *row, GError **error)
{
	if (qp_durations_timed(&row->figures->durations) || row->figures->incomplete)
		return true;
	return qp_fail(error,
		       "%s was only %s, which shows no single calls: record it with --probe, or "
		       "build it with -finstrument-functions",
		       row->label, row->figures->durations.count ? "counted" : "sampled");
}

bool qp_call_set_choose(const struct qp_store *store, const struct qp_call_filter *filter,
			struct qp_call_set *set, GError **error)
{
	const struct qp_figures *figures = filter->row->figures;
	*set = (struct qp_call_set){
		.profile = store->profile,
		.filter = *filter,
		.slow = qp_sparse_create(sizeof(struct qp_chosen_call), clear_chosen),
		.typical = qp_sparse_create(sizeof(struct qp_chosen_call), clear_chosen),
		.common_tags = g_array_new(FALSE, FALSE, sizeof(struct qp_common_tag)),
		.calls = figures->durations.count + figures->incomplete,
		.tag_names = g_ptr_array_new_with_free_func(g_free),
	};
	if (!check_host(set, error) || !check_has_single_calls(filter->row, error))
		return false;
	struct chooser chooser = { store, store, filter, .set = set };
	g_autoptr(qp_store) again = NULL;
	if (!has_logs(&chooser)) {
		struct qp_store_plan plan = { .omits_schedule = true,
					      .logs = is_of_row,
					      .logs_data = &chooser };
		chooser.logged = again =
			qp_store_read_part(store, &store->reader.selection, plan, error);
		if (!again)
			return false;
	}
	choose(&chooser);
	return true;
}

void qp_call_set_clear(struct qp_call_set *set)
{
	g_clear_pointer(&set->slow, g_array_unref);
	g_clear_pointer(&set->typical, g_array_unref);
	g_clear_pointer(&set->common_tags, g_array_unref);
	g_clear_pointer(&set->tag_names, g_ptr_array_unref);
	g_clear_pointer(&set->median.tags, g_free);
}

static bool fail_for_tags(const struct qp_call_set *set, GError **error)
{
	const char *label = set->filter.row->label;
	if (!set->tag_names->len)
		return qp_fail(error,
			       "no call of %s has a tag: set one inside it with qprof_tag_int() or "
			       "qprof_tag_text()",
			       label);
	g_autoptr(GString) names = g_string_new(NULL);
	QP_FOR_EACH(const char, name, set->tag_names)
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
	return qp_fail(
		error,
		"no call of %s has those tags; 'qprof calls' shows the values of its tags: %s",
		label, names->str);
}

bool qp_call_set_check_not_empty(const struct qp_call_set *set, GError **error)
{
	const struct qp_call_filter *filter = &set->filter;
	const char *label = filter->row->label;
	if (set->slow->len)
		return true;
	if (!set->selected && set->incomplete)
		return qp_fail(error,
			       "%s has no complete call to choose from: leave out --slowest and "
			       "--slower-than to see the incomplete ones",
			       label);
	if (!set->selected)
		return filter->tags ? fail_for_tags(set, error)
				    : qp_fail(error,
					      "%s has no call on that host: 'qprof report --hosts' "
					      "lists the hosts",
					      label);
	uint64_t needed =
		filter->slowest_share ? (QP_ALL_CALLS - 1) / filter->slowest_share + 1 : 0;
	if (set->selected < needed)
		return qp_fail(
			error,
			"%s has only %" PRIu64 " complete call%s%s, too few: the slowest %g%% "
			"needs %" PRIu64 ". Ask for a number, as in --slowest 1, or record more",
			label, set->selected, set->selected == 1 ? "" : "s",
			filter->tags ? " with those tags" : "",
			100.0 * (double)filter->slowest_share / QP_ALL_CALLS, needed);
	if (filter->slower_than_ns && set->max_ns <= filter->slower_than_ns)
		return qp_fail(error, "no call of %s is slower than %s: the slowest took %s", label,
			       qp_duration_format(filter->slower_than_ns).text,
			       qp_duration_format(set->max_ns).text);
	return qp_fail(error, "those calls of %s were only counted: record without --min-duration",
		       label);
}

bool qp_call_choice_by_filter(const struct qp_store *store, const struct qp_call_filter *filter,
			      struct qp_call_choice *choice, GError **error)
{
	struct qp_call_filter slowest = *filter;
	slowest.slowest = slowest.most = 1;
	g_auto(qp_call_set) set = { 0 };
	if (!qp_call_set_choose(store, &slowest, &set, error))
		return false;
	if (!set.selected && set.incomplete) {
		slowest.slowest = 0;
		qp_call_set_clear(&set);
		if (!qp_call_set_choose(store, &slowest, &set, error))
			return false;
	}
	if (!qp_call_set_check_not_empty(&set, error))
		return false;
	const struct qp_chosen_call *chosen = &g_array_index(set.slow, struct qp_chosen_call, 0);
	*choice = (struct qp_call_choice){
		.row = filter->row,
		.at = { QP_BOUND_ABSOLUTE, chosen->call.during.begin_ns },
		.host = qp_call_set_facts(&set, chosen->host)->host,
		.tid = chosen->call.thread->tid,
	};
	return true;
}
