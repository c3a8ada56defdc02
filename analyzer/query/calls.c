#include "analyzer/query/calls.h"

#include <inttypes.h>

#include "common/containers.h"
#include "common/loops.h"
#include "common/numbers.h"

/* A range is a few chunks of calls long, so this keeps all of its stacks exact. */
static const struct qp_store_plan every_call = { 1U << 18, 1000, .lists_calls = true };
/* A call that is off the median length by less than one such part stands for it. */
#define MEDIAN_TOLERANCE 50
#define MOST_USUAL_KEPT_CALLS 500000

struct listed_call {
	struct qp_stored_call call;
	guint host;
	const struct qp_host_store *from; /* which has its tags, until another range is read */
};

struct chosen_call {
	struct qp_stored_call call;
	guint host;
	struct qp_tags *tags;
};

static void choose(struct chosen_call *chosen, const struct listed_call *listed)
{
	g_free(chosen->tags);
	*chosen = (struct chosen_call){ listed->call, listed->host,
					qp_host_store_read_tags(listed->from, &listed->call) };
}

/* The function on one host. */
struct source {
	guint host;
	GArray *counts;
};

struct search {
	const struct qp_store *store;
	const struct qp_call_choice *choice;
	GArray *sources;
	GArray *kept; /* the calls that the store has, in no order */
	bool has_all, has_folded;
	uint64_t skipped_under_ns;

	/* Every call that began within `listed`, in no order, and how many began before. */
	struct qp_interval listed;
	GArray *calls;
	uint64_t earlier;
	struct qp_store *part;
};

struct listing {
	GArray *calls;
	guint host;
	const struct qp_host_store *from;
	const GPtrArray *threads; /* of the whole trace */
	struct qp_interval beginnings;
	uint64_t range_begin_ns; /* 0 if it is the whole store's */
};

static void list_call(void *data, const struct qp_stored_call *call)
{
	const struct listing *listing = data;
	struct listed_call listed = { *call, listing->host, listing->from };
	/* One that was open as the range began has that time, and was counted before. */
	bool was_open = !call->complete && call->during.begin_ns == listing->range_begin_ns;
	if (was_open || call->during.begin_ns < listing->beginnings.begin_ns ||
	    call->during.begin_ns > listing->beginnings.end_ns ||
	    call->thread->index >= listing->threads->len)
		return;
	listed.call.thread = listing->threads->pdata[call->thread->index];
	g_array_append_val(listing->calls, listed);
}

/* Returns how many more the store only counted. */
static uint64_t list_calls(const struct search *search, const struct qp_store *from, guint host,
			   struct qp_interval beginnings, GArray *calls)
{
	const struct qp_host_store *whole = search->store->hosts->pdata[host];
	const struct qp_host_store *store = from->hosts->pdata[host];
	struct listing listing = {
		calls, host, store, qp_model_threads(whole->model), beginnings, 0
	};
	if (qp_model_facts(store->model)->begin_ns > qp_model_facts(whole->model)->begin_ns)
		listing.range_begin_ns = qp_model_facts(store->model)->begin_ns;
	uint64_t unlisted = 0;
	QP_FOR_EACH(const struct qp_function, function,
		    qp_functions_all(qp_model_functions(store->model)))
		if (function->is_recorded &&
		    qp_store_row_of(search->store, function) == search->choice->row) {
			qp_host_store_visit_calls(store, function, list_call, &listing);
			unlisted += qp_host_store_count_unlisted(store, function);
		}
	return unlisted;
}

/* Of two that begin at once, as on a coarse clock, the longer one made the other. */
static int compare_beginnings(gconstpointer left, gconstpointer right)
{
	const struct qp_stored_call *a = left;
	const struct qp_stored_call *b = right;
	if (a->during.begin_ns != b->during.begin_ns)
		return qp_smaller_first(a->during.begin_ns, b->during.begin_ns);
	return qp_larger_first(a->during.end_ns, b->during.end_ns);
}

static void clear_source(gpointer source)
{
	g_array_unref(((struct source *)source)->counts);
}

static void add_host(struct search *search, guint host)
{
	const struct qp_host_store *store = search->store->hosts->pdata[host];
	QP_FOR_EACH(const struct qp_function, function,
		    qp_functions_all(qp_model_functions(store->model))) {
		if (qp_profile_row_of(search->store->profile, function) != search->choice->row)
			continue;
		struct source source = { host, qp_host_store_count_calls(store, function) };
		g_array_append_val(search->sources, source);
		search->has_all &= qp_host_store_has_every_call(store, function);
		search->has_folded |= qp_host_store_has_folded_calls(store, function);
		search->skipped_under_ns = MAX(search->skipped_under_ns, store->skipped_under_ns);
	}
	list_calls(search, search->store, host, (struct qp_interval){ 0, UINT64_MAX },
		   search->kept);
}

static void search_init(struct search *search, const struct qp_store *store,
			const struct qp_call_choice *choice)
{
	/* Growing an array of this size takes longer than the rest of a question. */
	uint64_t room = MIN(choice->row->figures->durations.count + 1, MOST_USUAL_KEPT_CALLS);
	*search = (struct search){
		store,
		choice,
		qp_sparse_create(sizeof(struct source), clear_source),
		g_array_sized_new(FALSE, FALSE, sizeof(struct listed_call), (guint)room),
		.has_all = true,
	};
	for (guint host = 0; host < store->hosts->len; host++)
		add_host(search, host);
	search->calls = search->has_all ? g_array_ref(search->kept)
					: g_array_new(FALSE, FALSE, sizeof(struct listed_call));
	search->listed = (struct qp_interval){ 0, search->has_all ? UINT64_MAX : 0 };
}

static void search_deinit(struct search *search)
{
	g_array_unref(search->sources);
	g_array_unref(search->kept);
	g_array_unref(search->calls);
	qp_store_destroy(search->part);
}

/* The first count that ends no earlier than this, or NULL. */
static const struct qp_call_count *count_at(const struct source *source, uint64_t time_ns)
{
	guint low = 0;
	for (guint high = source->counts->len; low < high;) {
		guint middle = low + (high - low) / 2;
		if (g_array_index(source->counts, struct qp_call_count, middle).during.end_ns <
		    time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low < source->counts->len ? &g_array_index(source->counts, struct qp_call_count, low)
					 : NULL;
}

/* The latest time before `time_ns` at which it is known exactly how many calls had begun. */
static uint64_t counted_before(const struct source *source, uint64_t time_ns, uint64_t *calls)
{
	const struct qp_call_count *count = count_at(source, time_ns);
	const GArray *counts = source->counts;
	if (count) {
		*calls += count->earlier;
		return MIN(count->during.begin_ns, time_ns - 1);
	}
	if (counts->len) {
		count = &g_array_index(counts, struct qp_call_count, counts->len - 1);
		*calls += count->earlier + count->calls;
	}
	return time_ns - 1;
}

/* The range cut it short, if it is long enough for the store to have it. */
static void restore_long_calls(const struct search *search, uint64_t cut_ns)
{
	g_autoptr(GPtrArray) cut = g_ptr_array_new();
	QP_FOR_EACH_VALUE(struct listed_call, listed, search->calls)
		if (listed->call.during.end_ns >= cut_ns && !listed->call.complete)
			g_ptr_array_add(cut, listed);
	QP_FOR_EACH_VALUE(const struct listed_call, kept, search->kept) {
		if (kept->call.during.end_ns < cut_ns || kept->call.during.begin_ns > cut_ns)
			continue;
		QP_FOR_EACH(struct listed_call, listed, cut)
			if (kept->call.thread == listed->call.thread &&
			    kept->call.during.begin_ns == listed->call.during.begin_ns)
				*listed = *kept;
	}
}

/* Makes sure that the calls that began in this time, its end included, are listed. */
static bool list_range(struct search *search, struct qp_interval beginnings, GError **error)
{
	if (search->listed.begin_ns <= beginnings.begin_ns &&
	    beginnings.end_ns <= search->listed.end_ns)
		return true;
	guint hosts = search->store->hosts->len;
	g_autofree uint64_t *counted_ns = g_new0(uint64_t, hosts);
	struct qp_interval range = { UINT64_MAX, beginnings.end_ns + search->skipped_under_ns + 1 };
	search->earlier = 0;
	QP_FOR_EACH_VALUE(const struct source, source, search->sources) {
		uint64_t time_ns = counted_before(source, beginnings.begin_ns, &search->earlier);
		uint64_t *of_host = &counted_ns[source->host];
		*of_host = *of_host ? MIN(*of_host, time_ns + 1) : time_ns + 1;
		range.begin_ns = MIN(range.begin_ns, time_ns + 1);
	}
	struct qp_selection selection = qp_store_select(search->store, range);
	qp_store_destroy(search->part);
	struct qp_store_plan plan = every_call;
	/* Each host has its own counts, and the plan has room for one. */
	if (hosts == 1)
		plan.unlisted = (struct qp_interval){ counted_ns[0], beginnings.begin_ns };
	search->part = qp_store_read_part(search->store, &selection, plan, error);
	if (!search->part)
		return false;
	g_array_set_size(search->calls, 0);
	for (guint host = 0; host < hosts; host++)
		if (counted_ns[host])
			search->earlier += list_calls(
				search, search->part, host,
				(struct qp_interval){ counted_ns[host], beginnings.end_ns },
				search->calls);
	restore_long_calls(search, range.end_ns);
	search->listed = beginnings;
	return true;
}

/* How many calls may have begun by this time, or how many must have. */
static uint64_t calls_begun(const struct search *search, uint64_t time_ns, bool at_most)
{
	uint64_t calls = 0;
	QP_FOR_EACH_VALUE(const struct source, source, search->sources) {
		counted_before(source, time_ns, &calls);
		const struct qp_call_count *count = count_at(source, time_ns);
		if (count &&
		    (at_most ? count->during.begin_ns < time_ns : count->during.end_ns == time_ns))
			calls += count->calls;
	}
	return calls;
}

static uint64_t first_time_with(const struct search *search, uint64_t calls, bool at_most)
{
	uint64_t low = 1;
	for (uint64_t high = search->store->profile->end_ns + 1; low < high;) {
		uint64_t middle = low + (high - low) / 2;
		if (calls_begun(search, middle, at_most) < calls)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool list_around_number(struct search *search, uint64_t number, GError **error)
{
	struct qp_interval beginnings = { first_time_with(search, number, true),
					  first_time_with(search, number, false) };
	return list_range(search, beginnings, error);
}

static bool find_numbered(struct search *search, struct chosen_call *found, GError **error)
{
	uint64_t wanted = search->choice->number;
	if (!list_around_number(search, wanted, error))
		return false;
	g_array_sort(search->calls, compare_beginnings);
	uint64_t number = search->earlier;
	QP_FOR_EACH_VALUE(const struct listed_call, listed, search->calls) {
		number += MAX(listed->call.folded, 1);
		if (number < wanted)
			continue;
		if (listed->call.folded)
			break;
		choose(found, listed);
		return true;
	}
	return qp_fail(error,
		       "call %" PRIu64 " of %s is among those that --min-duration only counted: "
		       "choose a call with --at, or record without that option",
		       wanted, search->choice->row->label);
}

static bool is_on_chosen_host(const struct search *search, guint host)
{
	struct qp_model *model = search->store->profile->models->pdata[host];
	const char *chosen = search->choice->host;
	return !chosen || !g_strcmp0(chosen, qp_model_facts(model)->host);
}

/* A relative time counts from the start of each host's own recording. It is 0 if none is chosen. */
static uint64_t chosen_time(const struct search *search, guint host)
{
	struct qp_model *model = search->store->profile->models->pdata[host];
	struct qp_bound at = search->choice->at;
	return at.ns + (at.kind == QP_BOUND_RELATIVE ? qp_model_facts(model)->first_ns : 0);
}

static bool is_better(const struct qp_stored_call *call, uint64_t at_ns, uint64_t length_ns,
		      const struct qp_stored_call *best)
{
	struct qp_interval during = call->during;
	if (at_ns && during.begin_ns != at_ns &&
	    (at_ns < during.begin_ns || at_ns >= during.end_ns))
		return false;
	if (!best->thread)
		return true;
	if (at_ns && during.begin_ns != best->during.begin_ns)
		return during.begin_ns > best->during.begin_ns;
	if (length_ns)
		return qp_distance(qp_interval_length(during), length_ns) <
		       qp_distance(qp_interval_length(best->during), length_ns);
	if (!at_ns && call->complete != best->complete)
		return call->complete;
	if (qp_interval_length(during) != qp_interval_length(best->during))
		return qp_interval_length(during) > qp_interval_length(best->during);
	return during.begin_ns < best->during.begin_ns;
}

static void choose_among(const struct search *search, const GArray *calls, struct chosen_call *best)
{
	QP_FOR_EACH_VALUE(const struct listed_call, listed, calls)
		if (!listed->call.folded && is_on_chosen_host(search, listed->host) &&
		    (!search->choice->tid || search->choice->tid == listed->call.thread->tid) &&
		    is_better(&listed->call, chosen_time(search, listed->host),
			      search->choice->length_ns, &best->call))
			choose(best, listed);
}

/* When the slowest call may have begun, or nothing if it is no slower than `known_ns`. */
static struct qp_interval beginnings_of_slowest(const struct search *search, uint64_t known_ns)
{
	struct qp_interval beginnings = { 0 };
	QP_FOR_EACH_VALUE(const struct source, source, search->sources) {
		QP_FOR_EACH_VALUE(const struct qp_call_count, count, source->counts) {
			if (count->max_ns <= known_ns || !is_on_chosen_host(search, source->host))
				continue;
			known_ns = count->max_ns;
			beginnings = count->during;
			beginnings.begin_ns -= MIN(beginnings.begin_ns, known_ns);
			beginnings.begin_ns++;
		}
	}
	return beginnings;
}

static bool fail_to_find(const struct search *search, GError **error)
{
	const struct qp_call_choice *choice = search->choice;
	const char *label = choice->row->label;
	if (choice->at.kind != QP_BOUND_NONE)
		return qp_fail(error,
			       "no call of %s is open at that time: check --at, --tid and --host",
			       label);
	if (choice->host)
		return qp_fail(error,
			       "%s has no call on a host named '%s': 'qprof report --hosts' lists "
			       "the hosts",
			       label, choice->host);
	if (choice->row->figures->samples)
		return qp_fail(
			error,
			"%s was only sampled, and samples show no single calls: record it "
			"with --probe, or build it with 'qprof cc' or -finstrument-functions",
			label);
	return qp_fail(error, "every call of %s was only counted: record without --min-duration",
		       label);
}

/* When a call may have begun that is open at the chosen time, and is not in the store. */
static struct qp_interval beginnings_of_open(const struct search *search, guint host,
					     const struct qp_stored_call *known)
{
	const struct qp_facts *facts = qp_model_facts(search->store->profile->models->pdata[host]);
	uint64_t at_ns = chosen_time(search, host);
	if (!is_on_chosen_host(search, host) || at_ns < facts->begin_ns || at_ns > facts->end_ns ||
	    known->during.begin_ns > at_ns)
		return (struct qp_interval){ 0 };
	uint64_t earliest_ns = at_ns - MIN(at_ns - 1, search->skipped_under_ns);
	return (struct qp_interval){ MAX(earliest_ns, known->during.begin_ns), at_ns };
}

static bool choose_in_range(struct search *search, struct qp_interval beginnings,
			    struct chosen_call *best, GError **error)
{
	if (search->has_all || !beginnings.end_ns)
		return true;
	if (!list_range(search, beginnings, error))
		return false;
	choose_among(search, search->calls, best);
	return true;
}

static bool find_best(struct search *search, struct chosen_call *best, GError **error)
{
	choose_among(search, search->kept, best);
	/* The store may have skipped a better one. */
	if (search->choice->at.kind == QP_BOUND_NONE) {
		uint64_t known_ns = best->call.complete ? qp_interval_length(best->call.during) : 0;
		if (!choose_in_range(search, beginnings_of_slowest(search, known_ns), best, error))
			return false;
	} else {
		QP_FOR_EACH_VALUE(const struct source, source, search->sources)
			if (!choose_in_range(search,
					     beginnings_of_open(search, source->host, &best->call),
					     best, error))
				return false;
	}
	return best->call.thread || fail_to_find(search, error);
}

static bool find_number(struct search *search, struct qp_call_in_context *found, GError **error)
{
	uint64_t begin_ns = found->call.during.begin_ns;
	if (!list_range(search, (struct qp_interval){ begin_ns, begin_ns }, error))
		return false;
	found->number = search->earlier + 1;
	QP_FOR_EACH_VALUE(const struct listed_call, listed, search->calls)
		if (compare_beginnings(&listed->call, &found->call) < 0)
			found->number += MAX(listed->call.folded, 1);
	return true;
}

/* Returns how far the closest is off. */
static uint64_t choose_median(const GArray *calls, uint64_t median_ns, struct chosen_call *best)
{
	uint64_t least_ns = best->call.thread
				    ? qp_distance(qp_interval_length(best->call.during), median_ns)
				    : UINT64_MAX;
	QP_FOR_EACH_VALUE(const struct listed_call, listed, calls) {
		uint64_t off_ns = qp_distance(qp_interval_length(listed->call.during), median_ns);
		bool wins_tie =
			off_ns == least_ns && compare_beginnings(&listed->call, &best->call) < 0;
		if (listed->call.complete && (off_ns < least_ns || wins_tie)) {
			choose(best, listed);
			least_ns = off_ns;
		}
	}
	return least_ns;
}

static bool find_median(struct search *search, uint64_t count, struct chosen_call *median,
			GError **error)
{
	uint64_t median_ns = qp_durations_percentile(&search->choice->row->figures->durations, 50);
	if (search->has_folded ||
	    choose_median(search->kept, median_ns, median) <= median_ns / MEDIAN_TOLERANCE ||
	    choose_median(search->calls, median_ns, median) <= median_ns / MEDIAN_TOLERANCE)
		return true;
	if (!list_around_number(search, (count + 1) / 2, error))
		return false;
	/* No call is better than one that would misstate what is usual. */
	if (choose_median(search->calls, median_ns, median) > median_ns / 10)
		median->call = (struct qp_stored_call){ 0 };
	return true;
}

static bool find(struct search *search, struct qp_call_in_context *found, GError **error)
{
	const struct qp_call_choice *choice = search->choice;
	const struct qp_figures *figures = choice->row->figures;
	*found = (struct qp_call_in_context){ .number = choice->number,
					      .count = figures->durations.count +
						       figures->incomplete,
					      .has_folded = search->has_folded };
	if (choice->number > found->count)
		return qp_fail(error, "there is no call %" PRIu64 ": %s has only %" PRIu64,
			       choice->number, choice->row->label, found->count);
	struct chosen_call chosen = { 0 }, median = { 0 };
	bool is_found = (choice->number ? find_numbered : find_best)(search, &chosen, error);
	found->call = chosen.call;
	found->host = chosen.host;
	found->tags = chosen.tags;
	is_found = is_found && (choice->number || find_number(search, found, error)) &&
		   find_median(search, found->count, &median, error);
	found->median = median.call;
	found->median_tags = median.tags;
	return is_found;
}

bool qp_calls_find(const struct qp_store *store, const struct qp_call_choice *choice,
		   struct qp_call_in_context *found, struct qp_store **part, GError **error)
{
	struct search search;
	search_init(&search, store, choice);
	bool is_found = find(&search, found, error);
	*part = g_steal_pointer(&search.part);
	search_deinit(&search);
	return is_found;
}
