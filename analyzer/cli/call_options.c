#include "analyzer/cli/call_options.h"

#include <string.h>

#include "analyzer/output/remarks.h"
#include "common/containers.h"
#include "common/duration.h"

static bool parse_slowest(const char *text, struct qp_call_filter *filter, GError **error)
{
	guint64 count = 0;
	if (g_ascii_string_to_unsigned(text, 10, 1, G_MAXUINT64, &count, NULL)) {
		filter->slowest = count;
		return true;
	}
	char *end = NULL;
	double percent = g_ascii_strtod(text, &end);
	if (g_str_equal(end, "%") && percent > 0 && percent <= 100)
		filter->slowest_share = MAX((uint64_t)(percent / 100 * QP_ALL_CALLS + 0.5), 1);
	return filter->slowest_share ||
	       qp_fail_usage(
		       error,
		       "--slowest takes a number of calls such as 10, or a share such as 1%%, "
		       "not '%s'",
		       text);
}

/* A number is decimal, or else the 64 bits that follow "0x". */
static bool parse_number(const char *text, int64_t *number)
{
	guint64 bits = 0;
	gint64 value = 0;
	bool is_number =
		g_str_has_prefix(text, "0x")
			? g_ascii_string_to_unsigned(text + 2, 16, 0, G_MAXUINT64, &bits, NULL)
			: g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &value, NULL);
	*number = bits ? (int64_t)bits : value;
	return is_number;
}

static void clear_condition(gpointer data)
{
	struct qp_tag_condition *condition = data;
	g_free(condition->name);
	g_free(condition->value);
}

static bool add_condition(struct qp_call_filter *filter, const char *text, GError **error)
{
	const char *equals = strchr(text, '=');
	if (!equals || equals == text)
		return qp_fail_usage(
			error, "--tag takes NAME=VALUE, such as customer=4711, not '%s'", text);
	struct qp_tag_condition condition = { g_strndup(text, (gsize)(equals - text)),
					      .value = g_strdup(equals + 1) };
	condition.is_number = parse_number(condition.value, &condition.number);
	if (!filter->tags)
		filter->tags = qp_sparse_create(sizeof(condition), clear_condition);
	g_array_append_val((GArray *)filter->tags, condition);
	return true;
}

bool qp_call_options_interpret(struct qp_call_options *options, GError **error)
{
	struct qp_call_filter *filter = &options->filter;
	filter->host = options->host;
	if (options->slowest && !parse_slowest(options->slowest, filter, error))
		return false;
	if (options->slower_than) {
		if (!qp_duration_parse(options->slower_than, &filter->slower_than_ns, error))
			return false;
		filter->slower_than_ns = MAX(filter->slower_than_ns, 1);
	}
	for (char **tag = options->tags; tag && *tag; tag++)
		if (!add_condition(filter, *tag, error))
			return false;
	return true;
}

void qp_call_options_clear(struct qp_call_options *options)
{
	g_free(options->function);
	g_free(options->host);
	g_free(options->slowest);
	g_free(options->slower_than);
	g_strfreev(options->tags);
	if (options->filter.tags)
		g_array_unref((GArray *)options->filter.tags);
}

struct qp_store *qp_call_options_read(struct qp_call_options *options,
				      const struct qp_reader *reader, struct qp_store_plan plan,
				      GError **error)
{
	g_autoptr(qp_store) store = qp_store_read(reader, plan, error);
	if (!store)
		return NULL;
	qp_profile_warn(store->profile);
	if (!qp_profile_check_not_empty(store->profile, error) ||
	    !qp_profile_check_has_functions(store->profile, error))
		return NULL;
	options->filter.row = qp_profile_find(store->profile, options->function, error);
	return options->filter.row ? g_steal_pointer(&store) : NULL;
}
