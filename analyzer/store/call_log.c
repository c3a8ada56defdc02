/*
 * An entry begins with its length, doubled, and how far its start lies from the previous one's. A
 * brief entry is no more than that: it has the previous one's thread, fiber and state. A full one
 * has an odd first number, and goes on with all else that a call can have.
 */
#include "analyzer/store/call_log.h"

#include <string.h>

#include "analyzer/store/varint.h"
#include "common/containers.h"

#define PAGE_SIZE (64 * 1024)
#define LARGEST_ENTRY (16 * QP_LARGEST_VARINT + UINT16_MAX)
#define PAGE_ROOM (PAGE_SIZE + LARGEST_ENTRY)
/* The page's end is looked at only after a batch of brief entries. */
G_STATIC_ASSERT(sizeof(struct qp_plain_call) >= 2 * (size_t)QP_LARGEST_VARINT &&
		sizeof(struct qp_plain_calls) <= LARGEST_ENTRY);

struct page {
	uint64_t offset;
	size_t size;
};

struct function_log {
	enum {
		UNSEEN,
		LEFT_OUT,
		LOGGED
	} verdict;
	GArray *pages;
	uint8_t *bytes, *at; /* the page that is being filled */

	/* Of the latest entry. */
	const struct qp_thread *thread;
	uint64_t fiber, begin_ns;
	enum qp_state state;
};

struct qp_call_log {
	struct qp_host_store *store;
	GArray *functions;
};

static void judge(const struct qp_call_log *log, const struct qp_function *function,
		  struct function_log *of_function)
{
	const struct qp_store_plan *plan = &log->store->plan;
	of_function->verdict = plan->logs(plan->logs_data, function) ? LOGGED : LEFT_OUT;
	if (of_function->verdict == LOGGED) {
		of_function->pages = g_array_new(FALSE, FALSE, sizeof(struct page));
		of_function->bytes = of_function->at = g_malloc(PAGE_ROOM);
	}
}

/* NULL if it is left out. */
static inline struct function_log *log_of(const struct qp_call_log *log,
					  const struct qp_function *function)
{
	if (G_UNLIKELY(function->index >= log->functions->len))
		qp_sparse_at(log->functions, function->index);
	struct function_log *of_function =
		&g_array_index(log->functions, struct function_log, function->index);
	if (G_UNLIKELY(of_function->verdict == UNSEEN))
		judge(log, function, of_function);
	return of_function->verdict == LOGGED ? of_function : NULL;
}

static inline uint8_t *begin_entry(uint8_t *at, uint64_t *latest_ns, struct qp_interval during,
				   bool is_full)
{
	uint64_t step = during.begin_ns - *latest_ns;
	*latest_ns = during.begin_ns;
	at = qp_varint_put(at, qp_interval_length(during) << 1 | is_full);
	/* The sign goes into the lowest bit. */
	return qp_varint_put(at, step << 1 ^ -(step >> 63));
}

static inline void end_entry(struct function_log *log, struct qp_spill *spill, uint8_t *at)
{
	log->at = at;
	if (G_LIKELY(at - log->bytes < PAGE_SIZE))
		return;
	size_t size = (size_t)(at - log->bytes);
	struct page page = { qp_spill_append(spill, log->bytes, size), size };
	g_array_append_val(log->pages, page);
	log->at = log->bytes;
}

static void add_in_full(struct function_log *log, struct qp_spill *spill,
			const struct qp_stored_call *call, enum qp_state next_state,
			const struct qp_tags *tags)
{
	log->thread = call->thread;
	log->fiber = call->fiber;
	log->state = next_state;
	size_t tags_size = qp_tags_size(tags);
	const uint64_t numbers[] = {
		call->thread->index, call->fiber,  next_state, call->migrations,
		call->complete,      call->folded, tags_size
	};
	uint8_t *at = begin_entry(log->at, &log->begin_ns, call->during, true);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		at = qp_varint_put(at, numbers[i]);
	for (int state = 0; state < QP_STATE_COUNT; state++)
		at = qp_varint_put(at, call->times.ns[state]);
	end_entry(log, spill, tags ? mempcpy(at, tags, tags_size) : at);
}

/* Adds this call and those of its function that follow at once, and returns the last of them. */
static const struct qp_plain_call *add_briefly(struct function_log *log, struct qp_spill *spill,
					       const struct qp_plain_call *call,
					       const struct qp_plain_call *end)
{
	const struct qp_function *function = call->function;
	uint8_t *at = log->at;
	uint64_t latest_ns = log->begin_ns;
	for (; call < end && call->function == function; call++)
		at = begin_entry(at, &latest_ns,
				 (struct qp_interval){ call->begin_ns, call->end_ns }, false);
	log->begin_ns = latest_ns;
	end_entry(log, spill, at);
	return call - 1;
}

static void on_plain_calls(void *data, const struct qp_plain_calls *calls)
{
	const struct qp_call_log *all = data;
	struct qp_spill *spill = all->store->spill;
	const struct qp_plain_call *end = calls->calls + calls->count;
	for (const struct qp_plain_call *call = calls->calls; call < end; call++) {
		struct function_log *log = log_of(all, call->function);
		if (!log)
			continue;
		if (log->thread == calls->thread && log->fiber == calls->fiber &&
		    log->state == calls->state) {
			call = add_briefly(log, spill, call, end);
			continue;
		}
		struct qp_interval during = { call->begin_ns, call->end_ns };
		struct qp_stored_call stored = { calls->thread, calls->fiber, during,
						 .complete = true };
		stored.times.ns[calls->state] = qp_interval_length(during);
		add_in_full(log, spill, &stored, calls->state, NULL);
	}
}

static void on_folded(void *data, const struct qp_call *call, uint64_t folded)
{
	const struct qp_call_log *all = data;
	struct function_log *log = call->estimated ? NULL : log_of(all, call->function);
	if (!log)
		return;
	struct qp_stored_call stored = {
		.thread = call->thread,
		.fiber = call->fiber,
		.migrations = call->migrations,
		.complete = call->complete,
		.folded = folded,
	};
	if (!folded)
		stored.times = call->total;
	stored.during = (struct qp_interval){ call->begin_ns,
					      call->begin_ns + qp_times_wall(&stored.times) };
	add_in_full(log, all->store->spill, &stored, log->state, call->tags);
}

static void on_call(void *log, const struct qp_call *call)
{
	on_folded(log, call, 0);
}

static void clear_function_log(gpointer data)
{
	struct function_log *log = data;
	g_clear_pointer(&log->pages, g_array_unref);
	g_free(log->bytes);
}

struct qp_call_log *qp_call_log_create(struct qp_host_store *store)
{
	static const struct qp_observer observer = { .on_call = on_call,
						     .on_plain_calls = on_plain_calls,
						     .on_folded = on_folded };
	struct qp_call_log *log = g_new(struct qp_call_log, 1);
	*log = (struct qp_call_log){ store, qp_sparse_create(sizeof(struct function_log),
							     clear_function_log) };
	qp_model_observe(store->model, &observer, log);
	return log;
}

void qp_call_log_destroy(struct qp_call_log *log)
{
	g_array_unref(log->functions);
	g_free(log);
}

static const struct function_log *find_log(const struct qp_host_store *store,
					   const struct qp_function *function)
{
	static const struct function_log unseen;
	const GArray *functions = store->call_log->functions;
	return function->index < functions->len
		       ? &g_array_index(functions, struct function_log, function->index)
		       : &unseen;
}

bool qp_host_store_has_log(const struct qp_host_store *store, const struct qp_function *function)
{
	return store->call_log && find_log(store, function)->verdict != LEFT_OUT;
}

struct log_reader {
	const GPtrArray *threads;
	qp_visit_logged_calls *visit;
	void *data;
	uint64_t begin_ns; /* of the latest entry */
	/* Between visits it has the latest entry's thread, fiber and state. */
	struct qp_logged_calls calls;
};

static inline struct qp_interval take_times(const uint8_t **at, uint64_t *latest_ns)
{
	uint64_t length_ns = qp_varint_take(at) >> 1, step = qp_varint_take(at);
	*latest_ns += step >> 1 ^ -(step & 1);
	return (struct qp_interval){ *latest_ns, *latest_ns + length_ns };
}

static const uint8_t *read_full_entry(struct log_reader *reader, const uint8_t *at)
{
	struct qp_logged_calls *calls = &reader->calls;
	struct qp_stored_call *call = &calls->first;
	call->during = calls->during[0] = take_times(&at, &reader->begin_ns);
	call->thread = reader->threads->pdata[qp_varint_take(&at)];
	call->fiber = qp_varint_take(&at);
	calls->state = (enum qp_state)qp_varint_take(&at);
	call->migrations = qp_varint_take(&at);
	call->complete = qp_varint_take(&at);
	call->folded = qp_varint_take(&at);
	size_t tags_size = qp_varint_take(&at);
	for (int state = 0; state < QP_STATE_COUNT; state++)
		call->times.ns[state] = qp_varint_take(&at);
	calls->tags = tags_size ? (const struct qp_tags *)at : NULL;
	calls->count = 1;
	return at + tags_size;
}

static bool is_full_entry(const uint8_t *at)
{
	return *at & 1;
}

static const uint8_t *read_brief_entries(struct log_reader *reader, const uint8_t *at,
					 const uint8_t *end)
{
	struct qp_logged_calls *calls = &reader->calls;
	uint64_t latest_ns = reader->begin_ns;
	size_t count = 0;
	do
		calls->during[count++] = take_times(&at, &latest_ns);
	while (count < G_N_ELEMENTS(calls->during) && at < end && !is_full_entry(at));
	reader->begin_ns = latest_ns;
	calls->count = count;
	calls->tags = NULL;
	calls->first = (struct qp_stored_call){ calls->first.thread, calls->first.fiber,
						calls->during[0], .complete = true };
	calls->first.times.ns[calls->state] = qp_interval_length(calls->during[0]);
	return at;
}

static void read_page(struct log_reader *reader, const uint8_t *at, const uint8_t *end)
{
	while (at < end) {
		at = is_full_entry(at) ? read_full_entry(reader, at)
				       : read_brief_entries(reader, at, end);
		reader->visit(reader->data, &reader->calls);
	}
}

void qp_host_store_visit_log(const struct qp_host_store *store, const struct qp_function *function,
			     qp_visit_logged_calls *visit, void *data)
{
	const struct function_log *log = find_log(store, function);
	struct log_reader reader = { qp_model_threads(store->model), visit, .data = data };
	g_autofree uint8_t *bytes = g_malloc(PAGE_ROOM);
	QP_FOR_EACH_VALUE(const struct page, page, log->pages) {
		if (!qp_spill_read(store->spill, page->offset, bytes, page->size))
			return;
		read_page(&reader, bytes, bytes + page->size);
	}
	read_page(&reader, log->bytes, log->at);
}
