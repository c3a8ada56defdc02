#include "runtime/recorder/filter.h"

#include "runtime/recorder/pattern_details.h"

static struct qp_settings settings;
static struct qp_collector_totals counted;
static GHashTable *verdicts; /* of struct known_verdict; NULL while there is no pattern */

struct known_verdict {
	uint64_t module_key, function;
	struct qp_verdict verdict;
};

static guint hash_function(const void *data)
{
	const struct known_verdict *known = data;
	return (guint)(known->module_key + known->function);
}

static gboolean is_same_function(const void *left, const void *right)
{
	const struct known_verdict *a = left, *b = right;
	return a->module_key == b->module_key && a->function == b->function;
}

void qp_filter_configure(const struct qp_settings *new_settings)
{
	settings = *new_settings;
	g_clear_pointer(&verdicts, g_hash_table_unref);
	if (!qp_patterns_are_empty(qp_settings_patterns(&settings)))
		verdicts = g_hash_table_new_full(hash_function, is_same_function, g_free, NULL);
}

struct qp_verdict qp_filter_judge(struct qp_code_file *file, uint64_t function)
{
	struct known_verdict wanted = { .module_key = file ? file->key : 0, .function = function };
	if (!verdicts)
		return wanted.verdict;
	const struct known_verdict *known = g_hash_table_lookup(verdicts, &wanted);
	if (known)
		return known->verdict;
	const char *names = file ? qp_code_file_function_name(file, function) : NULL;
	struct qp_function_place place = { wanted.module_key, file ? file->path : "", function,
					   NULL };
	struct qp_pattern_input input = { NULL, names, place.path, qp_pattern_details_match,
					  &place };
	wanted.verdict =
		qp_patterns_apply(qp_settings_patterns(&settings), input, &counted.matched);
	g_hash_table_add(verdicts, g_memdup2(&wanted, sizeof(wanted)));
	return wanted.verdict;
}

struct qp_patterns qp_filter_patterns(void)
{
	return qp_settings_patterns(&settings);
}

uint32_t qp_filter_max_depth(void)
{
	return settings.max_depth ? settings.max_depth : UINT32_MAX;
}

void qp_filter_count_slow_call(void)
{
	counted.slow_calls++;
}

void qp_filter_count_late_call(void)
{
	counted.late_calls++;
}

void qp_filter_count_bytes(size_t bytes)
{
	counted.method_bytes += bytes;
}

void qp_filter_add_totals(struct qp_collector_totals *totals)
{
	totals->method_bytes = counted.method_bytes;
	totals->slow_calls += counted.slow_calls;
	totals->late_calls += counted.late_calls;
	qp_pattern_set_merge(&totals->matched, &counted.matched);
}
