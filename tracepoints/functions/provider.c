#define _LGPL_SOURCE /* inlines LTTng-UST's read-side lock */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tracepoints/functions/events.h"

#include <lttng/ust-clock.h>
#include <lttng/ust-thread.h>

#include "tracepoints/functions/lifetime.h"

static bool is_enabled(void)
{
	return lttng_ust_tracepoint_enabled(qprof, func_entry) ||
	       lttng_ust_tracepoint_enabled(qprof, func_exit) ||
	       lttng_ust_tracepoint_enabled(qprof, block_begin) ||
	       lttng_ust_tracepoint_enabled(qprof, mark) ||
	       lttng_ust_tracepoint_enabled(qprof, counter) ||
	       lttng_ust_tracepoint_enabled(qprof, tag_int) ||
	       lttng_ust_tracepoint_enabled(qprof, tag_text);
}

static void func_entry(const struct qp_call_event *call)
{
	lttng_ust_tracepoint(qprof, func_entry, call);
}

static void func_exit(const struct qp_call_event *call)
{
	lttng_ust_tracepoint(qprof, func_exit, call);
}

static void block_begin(const struct qp_origin *origin, const char *name, uint32_t depth)
{
	lttng_ust_tracepoint(qprof, block_begin, origin, name, depth);
}

static void block_end(const struct qp_origin *origin, const char *name, uint32_t depth)
{
	lttng_ust_tracepoint(qprof, block_end, origin, name, depth);
}

static void mark(const struct qp_origin *origin, const char *name)
{
	lttng_ust_tracepoint(qprof, mark, origin, name);
}

static void counter(const struct qp_origin *origin, const char *name, double value)
{
	lttng_ust_tracepoint(qprof, counter, origin, name, value);
}

static void tag(const struct qp_origin *origin, const char *name, const char *text, int64_t number)
{
	if (text)
		lttng_ust_tracepoint(qprof, tag_text, origin, name, text);
	else
		lttng_ust_tracepoint(qprof, tag_int, origin, name, number);
}

static void thread(const struct qp_origin *origin, const char *name, uint32_t flags)
{
	lttng_ust_tracepoint(qprof, thread, origin, name, flags);
}

static void module(const struct qp_origin *origin, uint64_t key, const char *build_id,
		   const char *path)
{
	lttng_ust_tracepoint(qprof, module, origin, key, build_id, path);
}

static void symbol(const struct qp_origin *origin, uint64_t key, uint64_t offset, const char *name)
{
	lttng_ust_tracepoint(qprof, symbol, origin, key, offset, name);
}

static void records(const struct qp_origin *origin, uint32_t flags, const char *packed)
{
	lttng_ust_tracepoint(qprof, records, origin, flags, packed);
}

static uint64_t clock_frequency(void)
{
	return 1000000000;
}

static const char *clock_name(void)
{
	return "monotonic";
}

/* LTTng-UST refuses each of these once a clock plugin has had its say. */
static void set_clock(uint64_t (*read)(void))
{
	lttng_ust_trace_clock_set_read64_cb(read);
	lttng_ust_trace_clock_set_freq_cb(clock_frequency);
	lttng_ust_trace_clock_set_name_cb(clock_name);
	lttng_ust_trace_clock_set_description_cb(clock_name);
	lttng_ust_enable_trace_clock_override();
}

__attribute__((visibility("default"))) const struct qp_provider qprof_provider_5 = {
	.is_enabled = is_enabled,
	.func_entry = func_entry,
	.func_exit = func_exit,
	.block_begin = block_begin,
	.block_end = block_end,
	.mark = mark,
	.counter = counter,
	.tag = tag,
	.thread = thread,
	.module = module,
	.symbol = symbol,
	.records = records,
	.prepare_thread = lttng_ust_init_thread,
	.set_clock = set_clock,
	.ignore_forks = qp_lifetime_ignore_forks,
	.missed_a_fork = qp_lifetime_missed_a_fork,
	.end_listener = qp_lifetime_end_listener,
	.outlive_main = qp_lifetime_outlive_main,
};
