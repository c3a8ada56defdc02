/* Calls are told as they end, not as they begin, so they are counted into bins of time. */
#include "analyzer/reports/containers.h"
#include "analyzer/reports/waits/matching.h"
#include "common/loops.h"

#define BIN_BITS 16
#define BINS (1U << BIN_BITS)
#define MAX_KEPT (1U << 17)

struct qp_countdown {
	const struct qp_function *function;
	/* The call is the `number`th of those that begin in BINS bins from `first_ns` on. */
	uint64_t number, first_ns;
	unsigned shift; /* a bin is 2 to this power nanoseconds long */
	GPtrArray *hosts;
};

/* One call, or with no thread several short ones that the recording holds only as a sum. */
struct candidate {
	struct qp_found_call call;
	uint64_t count;
};

struct host {
	const struct qp_countdown *countdown;
	struct qp_matcher matcher;
	GArray *kept;
	uint64_t bins[BINS];
};

/* Returns whether the caller is to keep the candidate. */
static bool count(struct host *host, uint64_t begin_ns, uint64_t calls)
{
	const struct qp_countdown *countdown = host->countdown;
	uint64_t bin = (begin_ns - countdown->first_ns) >> countdown->shift;
	if (begin_ns < countdown->first_ns || bin >= BINS)
		return false;
	host->bins[bin] += calls;
	return host->kept->len < MAX_KEPT;
}

static void keep(struct host *host, struct qp_found_call call, uint64_t calls)
{
	struct candidate candidate = { call, calls };
	g_array_append_val(host->kept, candidate);
}

static void on_call(void *data, const struct qp_call *call)
{
	struct host *host = data;
	if (!call->estimated && qp_matches(&host->matcher, call->function) &&
	    count(host, call->begin_ns, 1))
		keep(host, qp_found_from_call(call), 1);
}

static void on_plain_calls(void *data, const struct qp_plain_calls *calls)
{
	struct host *host = data;
	for (const struct qp_plain_call *call = calls->calls; call < calls->calls + calls->count;
	     call++)
		if (qp_matches(&host->matcher, call->function) && count(host, call->begin_ns, 1))
			keep(host, qp_found_from_plain(calls, call), 1);
}

static void on_folded(void *data, const struct qp_call *call, uint64_t calls)
{
	struct host *host = data;
	if (qp_matches(&host->matcher, call->function) && count(host, call->begin_ns, calls))
		keep(host, (struct qp_found_call){ .during = { call->begin_ns, call->end_ns } },
		     calls);
}

static void destroy_host(gpointer data)
{
	struct host *host = data;
	g_array_unref(host->kept);
	g_free(host);
}

struct qp_countdown *qp_countdown_create(const struct qp_function *function,
					 const struct qp_whereabouts *whereabouts)
{
	struct qp_interval during = whereabouts->beginnings;
	struct qp_countdown *countdown = g_new(struct qp_countdown, 1);
	*countdown = (struct qp_countdown){ function, whereabouts->number, during.begin_ns, 0,
					    g_ptr_array_new_with_free_func(destroy_host) };
	while ((during.end_ns - during.begin_ns) >> countdown->shift >= BINS)
		countdown->shift++;
	return countdown;
}

void qp_countdown_destroy(struct qp_countdown *countdown)
{
	g_ptr_array_unref(countdown->hosts);
	g_free(countdown);
}

void qp_countdown_prepare(void *data, struct qp_model *model)
{
	static const struct qp_observer observer = {
		.on_call = on_call,
		.on_plain_calls = on_plain_calls,
		.on_folded = on_folded,
	};
	struct qp_countdown *countdown = data;
	struct host *host = g_new0(struct host, 1);
	host->countdown = countdown;
	host->matcher.wanted = countdown->function;
	host->kept = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	g_ptr_array_add(countdown->hosts, host);
	qp_model_observe(model, &observer, host);
}

/* Goes on with the bin that holds the call. False if none does. */
static bool narrow(struct qp_countdown *countdown)
{
	for (uint64_t bin = 0; bin < BINS; bin++) {
		uint64_t calls = 0;
		QP_FOR_EACH(const struct host, host, countdown->hosts)
			calls += host->bins[bin];
		if (calls >= countdown->number) {
			countdown->first_ns += bin << countdown->shift;
			countdown->shift -= MIN(countdown->shift, BIN_BITS);
			g_ptr_array_set_size(countdown->hosts, 0);
			return true;
		}
		countdown->number -= calls;
	}
	return false;
}

static int compare_candidates(gconstpointer left, gconstpointer right)
{
	struct qp_interval a = ((const struct candidate *)left)->call.during;
	struct qp_interval b = ((const struct candidate *)right)->call.during;
	return qp_began_before(b, a) - qp_began_before(a, b);
}

bool qp_countdown_result(struct qp_countdown *countdown, struct qp_found_call *call)
{
	*call = (struct qp_found_call){ 0 };
	QP_FOR_EACH(const struct host, host, countdown->hosts)
		if (host->kept->len == MAX_KEPT)
			return !countdown->shift || !narrow(countdown);

	g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	QP_FOR_EACH(const struct host, host, countdown->hosts)
		g_array_append_vals(kept, host->kept->data, host->kept->len);
	g_array_sort(kept, compare_candidates);
	uint64_t calls = 0;
	QP_FOR_EACH_VALUE(const struct candidate, candidate, kept) {
		calls += candidate->count;
		if (calls >= countdown->number) {
			*call = candidate->call;
			break;
		}
	}
	return true;
}
