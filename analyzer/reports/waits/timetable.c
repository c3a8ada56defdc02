/* Each function's calls, counted in stretches of time that are cut to hold about as many each. */
#include "analyzer/reports/containers.h"
#include "analyzer/reports/waits/calls.h"
#include "common/loops.h"

/* All functions share the first number. */
#define ALL_STRETCHES (1U << 18)
#define LEAST_STRETCHES 16

/* Of the calls that begin from its beginning until the next one's. It ends with the last of them.
 */
struct stretch {
	struct qp_interval during;
	uint64_t calls;
};

struct schedule {
	GArray *stretches;
	uint64_t quota; /* of calls in a stretch */
	/* Where the latest call went. It takes others up to this time and count without a search.
	 */
	struct stretch *recent;
	uint64_t recent_until_ns, recent_quota;
};

struct host {
	struct qp_model *model;
	GArray *schedules; /* by function */
};

static struct stretch *stretch_at(const GArray *stretches, guint index)
{
	return &g_array_index(stretches, struct stretch, index);
}

static void join_neighbours(struct schedule *schedule)
{
	GArray *stretches = schedule->stretches;
	for (guint i = 1; i < stretches->len; i++) {
		struct stretch part = *stretch_at(stretches, i);
		struct stretch *whole = stretch_at(stretches, i / 2);
		if (i % 2) {
			part.during.begin_ns = whole->during.begin_ns;
			part.during.end_ns = MAX(part.during.end_ns, whole->during.end_ns);
			part.calls += whole->calls;
		}
		*whole = part;
	}
	g_array_set_size(stretches, (stretches->len + 1) / 2);
	schedule->quota *= 2;
}

/* The last that begins by this time, or else the first. */
static guint find_stretch(const GArray *stretches, uint64_t time_ns)
{
	guint low = 0;
	for (guint high = stretches->len - 1; low < high;) {
		guint middle = high - (high - low) / 2;
		if (stretch_at(stretches, middle)->during.begin_ns <= time_ns)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

/* Calls are told as they end, so one may begin in any stretch. */
static void turn_to(const struct host *host, struct schedule *schedule, uint64_t begin_ns)
{
	if (!schedule->stretches) {
		schedule->stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch));
		schedule->quota = 1;
	}
	GArray *stretches = schedule->stretches;
	const struct stretch *last =
		stretches->len ? stretch_at(stretches, stretches->len - 1) : NULL;
	if (!last || (last->calls >= schedule->quota && begin_ns > last->during.end_ns)) {
		if (stretches->len >=
		    MAX(ALL_STRETCHES / (host->schedules->len + LEAST_STRETCHES), LEAST_STRETCHES))
			join_neighbours(schedule);
		struct stretch next = { { begin_ns, begin_ns }, 0 };
		g_array_append_val(stretches, next);
	}
	guint index = find_stretch(stretches, begin_ns);
	bool is_last = index + 1 == stretches->len;
	schedule->recent = stretch_at(stretches, index);
	schedule->recent->during.begin_ns = MIN(schedule->recent->during.begin_ns, begin_ns);
	schedule->recent_until_ns = is_last ? UINT64_MAX : schedule->recent[1].during.begin_ns;
	schedule->recent_quota = is_last ? schedule->quota : UINT64_MAX;
}

static inline void count(const struct host *host, struct schedule *schedule,
			 struct qp_interval during, uint64_t calls)
{
	if (G_UNLIKELY(during.begin_ns >= schedule->recent_until_ns ||
		       during.begin_ns < schedule->recent->during.begin_ns ||
		       schedule->recent->calls >= schedule->recent_quota))
		turn_to(host, schedule, during.begin_ns);
	schedule->recent->calls += calls;
	schedule->recent->during.end_ns = MAX(schedule->recent->during.end_ns, during.end_ns);
}

static void on_folded(void *data, const struct qp_call *call, uint64_t calls)
{
	const struct host *host = data;
	count(host, qp_sparse_at(host->schedules, call->function->index),
	      (struct qp_interval){ call->begin_ns, call->end_ns }, calls);
}

static void on_call(void *data, const struct qp_call *call)
{
	if (!call->estimated)
		on_folded(data, call, 1);
}

static void on_plain_calls(void *data, const struct qp_plain_calls *calls)
{
	const struct host *host = data;
	for (const struct qp_plain_call *call = calls->calls; call < calls->calls + calls->count;
	     call++) {
		guint index = call->function->index;
		if (G_UNLIKELY(index >= host->schedules->len))
			g_array_set_size(host->schedules, index + 1);
		count(host, &g_array_index(host->schedules, struct schedule, index),
		      (struct qp_interval){ call->begin_ns, call->end_ns }, 1);
	}
}

static void clear_schedule(gpointer data)
{
	g_clear_pointer(&((struct schedule *)data)->stretches, g_array_unref);
}

static void destroy_host(gpointer data)
{
	g_array_unref(((struct host *)data)->schedules);
	g_free(data);
}

GPtrArray *qp_timetables_create(void)
{
	return g_ptr_array_new_with_free_func(destroy_host);
}

void qp_timetables_prepare(void *timetables, struct qp_model *model)
{
	static const struct qp_observer observer = {
		.on_call = on_call,
		.on_plain_calls = on_plain_calls,
		.on_folded = on_folded,
	};
	struct host *host = g_new(struct host, 1);
	*host = (struct host){ model, qp_sparse_create(sizeof(struct schedule), clear_schedule) };
	g_ptr_array_add(timetables, host);
	qp_model_observe(model, &observer, host);
}

/* NULL if there are several, as each is cut at its own times. */
static const GArray *only_stretches_of(const GPtrArray *timetables,
				       const struct qp_function *function)
{
	const GArray *found = NULL;
	QP_FOR_EACH(const struct host, host, timetables) {
		QP_FOR_EACH(const struct qp_function, own,
			    qp_functions_all(qp_model_functions(host->model))) {
			const struct schedule *schedule = qp_sparse_at(host->schedules, own->index);
			if (!schedule->stretches || !qp_function_equal(own, function))
				continue;
			if (found)
				return NULL;
			found = schedule->stretches;
		}
	}
	return found;
}

struct qp_whereabouts qp_timetables_locate(const GPtrArray *timetables,
					   const struct qp_function *function, uint64_t number,
					   struct qp_interval trace)
{
	const GArray *stretches = only_stretches_of(timetables, function);
	uint64_t left = number;
	for (guint i = 0; stretches && i < stretches->len; i++) {
		const struct stretch *stretch = stretch_at(stretches, i);
		struct qp_interval beginnings = stretch->during;
		if (i + 1 < stretches->len)
			beginnings.end_ns = MIN(beginnings.end_ns, stretch[1].during.begin_ns);
		if (left <= stretch->calls)
			return (struct qp_whereabouts){ beginnings, left, stretch->during };
		left -= stretch->calls;
	}
	return (struct qp_whereabouts){ .beginnings = trace, .number = number };
}
