#include "analyzer/viewer/html.h"

#include <inttypes.h>
#include <malloc.h>
#include <string.h>

#include "analyzer/output/exports/output.h"
#include "analyzer/viewer/answers/answers.h"
#include "analyzer/viewer/assets.h"
#include "analyzer/viewer/http.h"
#include "analyzer/viewer/queries.h"
#include "common/duration.h"
#include "common/numbers.h"

/* Of everything on the timeline but calls. */
#define MAX_OTHER_ITEMS 300000
#define MAX_DOUBLINGS 24
#define MAX_EXPLAINED_FUNCTIONS 24
#define MAX_EXPLANATION_BYTES (8 << 20)
/* An explanation may read a part of the trace again, so none is begun after this long. */
#define MAX_EXPLAINING_US (10 * G_TIME_SPAN_SECOND)

QP_DECLARE_REGISTRY(qp_assets);

/* In a script element, "<" could end it. In JSON that character is always part of a string. */
static void add_answer(FILE *page, const char *name, const char *json)
{
	fprintf(page, "<script type=\"application/json\" id=\"answer-%s\">", name);
	for (const char *end; (end = strchr(json, '<')); json = end + 1) {
		fwrite(json, 1, (size_t)(end - json), page);
		fputs("\\u003c", page);
	}
	fprintf(page, "%s</script>\n", json);
}

static void add_object(FILE *page, const char *name, json_t *object)
{
	g_autofree char *json = qp_answer_text(object);
	add_answer(page, name, json);
}

static void count_item(void *count, const struct qp_item *item G_GNUC_UNUSED)
{
	++*(uint64_t *)count;
}

static uint64_t count_other_items(const GArray *groups, const struct qp_window *window)
{
	uint64_t count = 0;
	QP_FOR_EACH_VALUE(const struct qp_index_group, group, groups)
		QP_FOR_EACH_LISTED(const struct qp_lane, lane, group->lanes->lanes)
			if (lane->kind != QP_LANE_CALLS && lane->kind < QP_DRAWN_LANE_KINDS)
				qp_lane_draw(lane, window, count_item, &count);
	return count;
}

static bool has_few_items(const struct qp_index *index, const struct qp_window *window)
{
	return count_other_items(index->threads, window) + count_other_items(index->cpus, window) <=
	       MAX_OTHER_ITEMS;
}

/* Each try draws everything, so the doublings of the finest resolution are bisected. */
static struct qp_window finest_window(const struct qp_index *index)
{
	struct qp_window window = { index->begin_ns, index->end_ns, 0 };
	if (has_few_items(index, &window))
		return window;
	uint64_t finest_ns = ((index->end_ns - index->begin_ns) >> MAX_DOUBLINGS) + 1;
	unsigned low = 0;
	for (unsigned high = MAX_DOUBLINGS; low < high;) {
		unsigned middle = (low + high) / 2;
		window.resolution_ns = finest_ns << middle;
		if (has_few_items(index, &window))
			high = middle;
		else
			low = middle + 1;
	}
	window.resolution_ns = finest_ns << low;
	return window;
}

static void choose_all(GArray *choices, const GArray *groups, bool are_cpus)
{
	for (guint number = 0; number < groups->len; number++) {
		struct qp_lane_choice choice = { are_cpus, number, 0, QP_MAX_CALL_ROWS };
		g_array_append_val(choices, choice);
	}
}

static void add_timeline(FILE *page, const struct qp_index *index, uint64_t max_calls)
{
	g_autoptr(GArray) choices = g_array_new(FALSE, FALSE, sizeof(struct qp_lane_choice));
	choose_all(choices, index->threads, false);
	choose_all(choices, index->cpus, true);
	uint64_t kept = 0;
	struct qp_picture picture = { finest_window(index), choices, true,
				      qp_least_of_longest(index, max_calls, &kept) };
	g_autofree char *timeline = qp_answer_timeline(index, &picture);
	add_answer(page, "timeline", timeline);

	g_autoptr(GPtrArray) omissions = g_ptr_array_new_with_free_func(g_free);
	if (kept < index->calls)
		g_ptr_array_add(omissions,
				g_strdup_printf("The timeline and the plots keep the %" PRIu64
						" longest of %" PRIu64
						" calls: those of %s or more. "
						"The tables count them all.",
						kept, index->calls,
						qp_duration_format(picture.least_call_ns).text));
	if (picture.window.resolution_ns)
		g_ptr_array_add(
			omissions,
			g_strdup_printf("States and CPU lanes join stretches shorter than %s.",
					qp_duration_format(picture.window.resolution_ns).text));
	QP_FOR_EACH(const char, omission, omissions)
		qp_inform("%s", omission);
	add_object(page, "omissions", json_pack("{so}", "omissions", qp_json_texts(omissions)));
}

static uint64_t spike_of(gconstpointer row)
{
	const struct qp_durations *durations =
		&(*(const struct qp_row *const *)row)->figures->durations;
	return durations->max_ns - qp_durations_percentile(durations, 50);
}

static int compare_spikes(gconstpointer left, gconstpointer right)
{
	return qp_larger_first(spike_of(left), spike_of(right));
}

/* Under the key that the page looks it up by: its function, thread, begin and duration. */
static void append_explanation(GString *all, const struct qp_index *index, const struct qp_row *row,
			       const struct qp_plotted_call *call)
{
	const struct qp_index_group *group =
		&g_array_index(index->threads, struct qp_index_group, call->thread);
	struct qp_query query = {
		index,
		.host = index->hosts->len > 1 ? qp_model_facts(group->host->store->model)->host
					      : NULL,
		.caller_tid = group->thread->tid,
		.length_ns = call->duration_ns,
	};
	g_autofree char *why = qp_query_why(&query, row->full_label, call->begin_ns, NULL);
	if (why)
		g_string_append_printf(all, ",\"%u %d %" PRIu64 " %" PRIu64 "\":%s", row->index,
				       query.caller_tid, qp_index_relative(index, call->begin_ns),
				       call->duration_ns, why);
}

/* Of the slowest calls of the functions with the highest spikes; each one's very slowest first. */
static void add_explanations(FILE *page, const struct qp_index *index)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	g_ptr_array_extend(rows, index->store->profile->rows, NULL, NULL);
	g_ptr_array_sort(rows, compare_spikes);
	g_ptr_array_set_size(rows, (gint)MIN(rows->len, MAX_EXPLAINED_FUNCTIONS));

	int64_t until_us = g_get_monotonic_time() + MAX_EXPLAINING_US;
	g_autoptr(GString) all = g_string_new(NULL);
	g_string_printf(all, "{\"schema\":%d", QP_JSON_SCHEMA);
	struct qp_slowest_calls slowest[MAX_EXPLAINED_FUNCTIONS];
	for (guint turn = 0; turn < QP_SLOWEST_CALLS * rows->len; turn++) {
		guint number = turn % rows->len;
		guint place = turn / rows->len;
		const struct qp_row *row = rows->pdata[number];
		if (g_get_monotonic_time() > until_us || all->len > MAX_EXPLANATION_BYTES)
			break;
		if (!place)
			slowest[number] = qp_slowest_calls_of(index, row->index);
		if (place < slowest[number].count)
			append_explanation(all, index, row, &slowest[number].calls[place]);
	}
	add_answer(page, "why", g_string_append_c(all, '}')->str);
}

static json_t *data_url(const char *type, const char *text)
{
	g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));
	return json_sprintf("data:%s;base64,%s", type, encoded);
}

/* A module in a data: URL has no folder, so its imports go through a map. */
static void add_modules(FILE *page, const char *nonce)
{
	json_t *imports = json_object();
	QP_FOR_EACH_REGISTERED(struct qp_asset, asset, qp_assets) {
		if (!g_str_has_suffix(asset->name, ".js"))
			continue;
		g_autoptr(GString) code = g_string_new(asset->text);
		g_string_replace(code, " from \"./", " from \"qprof/", 0);
		g_autofree char *name = g_strconcat("qprof/", asset->name, NULL);
		json_object_set_new(imports, name, data_url("text/javascript", code->str));
	}
	json_auto_t *map = json_pack("{so}", "imports", imports);
	g_autofree char *text = json_dumps(map, JSON_COMPACT);
	fprintf(page,
		"<script type=\"importmap\" nonce=\"%s\">%s</script>\n"
		"<script type=\"module\" nonce=\"%s\">import \"qprof/main.js\";</script>\n",
		nonce, text, nonce);
}

static void begin_page(FILE *out, const char *nonce)
{
	json_auto_t *icon = data_url("image/svg+xml", qp_asset_text("icon.svg"));
	g_autofree char *head = g_strdup_printf(
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"script-src 'nonce-%s'; style-src 'nonce-%s'; img-src data:; base-uri 'none'\">\n"
		"<style nonce=\"%s\">\n%s</style>",
		nonce, nonce, nonce, qp_asset_text("style.css"));
	g_autoptr(GString) page = g_string_new(qp_asset_text("index.html"));
	g_string_replace(page, "icon.svg", json_string_value(icon), 1);
	g_string_replace(page, "<script type=\"module\" src=\"main.js\"></script>", "", 1);
	g_string_replace(page, "<link rel=\"stylesheet\" href=\"style.css\">", head, 1);
	fputs(page->str, out);
}

/* Takes the text, and is false without one. */
static bool add_result(FILE *page, const char *name, char *json)
{
	if (!json)
		return false;
	add_answer(page, name, json);
	g_free(json);
	/* A reading allocates on a thread of its own, whose heap the next answer cannot reuse. */
	malloc_trim(0);
	return true;
}

static bool write_page(const struct qp_reader *reader, FILE *page, uint64_t max_calls,
		       GError **error)
{
	g_autofree char *nonce = qp_random_token(error);
	g_autoptr(qp_index) coarse = nonce ? qp_index_build(reader, error) : NULL;
	if (!coarse)
		return false;
	const struct qp_query query = { .index = coarse };
	begin_page(page, nonce);
	if (!add_result(page, "tree", qp_query_tables(&query, true, error)) ||
	    !add_result(page, "migrations", qp_query_migrations(&query, error)))
		return false;
	/* A trace with no system calls or no scheduler events has no such list. */
	add_result(page, "locks", qp_query_list(&query, "locks", NULL));
	add_result(page, "waits", qp_query_list(&query, "waits", NULL));
	add_result(page, "findings", qp_query_findings(&query, NULL));
	add_result(page, "marks", qp_answer_marks(coarse, 0, &QP_WHOLE_WINDOW));
	add_result(page, "events", qp_query_first_events(&query, NULL));
	g_autoptr(qp_index) index =
		coarse->skipped_under_ns ? qp_index_refine(coarse, error) : qp_index_ref(coarse);
	if (!index)
		return false;
	add_explanations(page, index);
	add_answer(page, "summary", index->summary);
	add_timeline(page, index, max_calls);
	add_modules(page, nonce);
	return true;
}

bool qp_viewer_write_html(const struct qp_reader *reader, const char *path, uint64_t max_calls,
			  GError **error)
{
	struct qp_output_file file = { 0 };
	bool written = qp_output_file_init(&file, path, error) &&
		       write_page(reader, file.stream, max_calls, error) &&
		       qp_output_file_commit(&file, error);
	qp_output_file_deinit(&file);
	return written;
}
