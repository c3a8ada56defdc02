/* Answers with the items to draw. It avoids Jansson, which is too slow for so many numbers. */
#include <math.h>
#include <string.h>

#include "analyzer/store/drawing.h"
#include "analyzer/store/schedule.h"
#include "analyzer/viewer/answers/answers.h"
#include "common/loops.h"

#define MAX_DIGITS 20

struct writer {
	GString *text;
	const struct qp_index *index;
	const struct qp_index_host *host;
	const struct qp_lane *lane;
};

static void put_number(GString *text, char before, uint64_t number)
{
	char digits[MAX_DIGITS + 1];
	char *at = digits + sizeof(digits);
	do
		*--at = (char)('0' + number % 10);
	while (number /= 10);
	*--at = before;
	g_string_append_len(text, at, digits + sizeof(digits) - at);
}

/* The place + 1 of a stack's innermost function among the summary's, and then the dropped ones. */
static uint64_t innermost_of(const struct writer *writer, const struct qp_stack *stack)
{
	const struct qp_profile *profile = writer->index->store->profile;
	guint place = stack ? qp_index_function(writer->host, stack->function->index) : G_MAXUINT;
	if (!stack || place != G_MAXUINT)
		return stack ? place + 1 : 0;
	for (guint i = 0; stack->function->is_dropped && i < profile->dropped->len; i++)
		if (qp_function_equal(((const struct qp_row *)profile->dropped->pdata[i])->function,
				      stack->function))
			return profile->rows->len + i + 1;
	return 0;
}

static void put_subject(const struct writer *writer, uint64_t subject)
{
	enum qp_lane_kind kind = writer->lane->kind;
	if (kind == QP_LANE_COUNTER) {
		char digits[G_ASCII_DTOSTR_BUF_SIZE];
		double value = qp_counter_value(subject);
		g_string_append_c(writer->text, ',');
		g_string_append(writer->text,
				isfinite(value) ? g_ascii_dtostr(digits, sizeof(digits), value)
						: "null");
		return;
	}
	if (kind == QP_LANE_CALLS)
		subject = qp_index_function(writer->host, subject);
	else if (kind == QP_LANE_CPU || kind == QP_LANE_WAKES)
		subject += writer->host->first_thread;
	else if (kind == QP_LANE_MARKS || kind == QP_LANE_INTERRUPTS)
		subject = qp_index_name(writer->host, subject);
	else if (kind >= QP_LANE_FAULTS)
		subject = innermost_of(writer, writer->host->store->stacks->pdata[subject]);
	put_number(writer->text, ',', subject);
}

static void begin_element(GString *text)
{
	if (text->str[text->len - 1] != '[')
		g_string_append_c(text, ',');
}

/* The store keeps more of an item than the page draws. Returns how many values the page gets. */
static unsigned choose_values(const struct writer *writer, const struct qp_item *item,
			      uint64_t *values)
{
	const struct qp_host_store *store = writer->host->store;
	enum qp_lane_kind kind = writer->lane->kind;
	memcpy(values, item->values, sizeof(item->values));
	if (item->count || kind == QP_LANE_CALLS)
		return item->value_count;
	if (kind == QP_LANE_MIGRATIONS) {
		values[1] =
			QP_NAME_MIGRATION_CAUSES + qp_migration_of_item(store, NULL, item).cause;
		return 2;
	}
	if (kind == QP_LANE_FAULTS) {
		struct qp_faults faults =
			qp_delay_of_item(store, NULL, QP_DELAY_FAULT, item).faults;
		values[0] = faults.count;
		values[1] = faults.major;
		return 2;
	}
	if (kind > QP_LANE_CALLS)
		return 0;
	struct qp_stored_span span = qp_span_of_item(store, (enum qp_state)kind, item);
	const struct qp_wait_cause *cause = &span.cause;
	values[0] = qp_index_name(writer->host, qp_host_store_find_name(store, span.syscall));
	values[1] = qp_index_name(writer->host, qp_host_store_find_name(store, cause->device));
	if (!values[1] && cause->kind != QP_WAIT_THREAD)
		values[1] = QP_NAME_WAIT_KINDS + cause->kind;
	values[2] = innermost_of(writer, span.stack);
	if (values[2])
		return 3;
	return values[1] ? 2 : values[0] > 0;
}

static void put_item(void *data, const struct qp_item *item)
{
	const struct writer *writer = data;
	GString *text = writer->text;
	uint64_t begin_ns = qp_index_relative(writer->index, item->begin_ns);
	begin_element(text);
	put_number(text, '[', begin_ns);
	put_number(text, ',', qp_index_relative(writer->index, item->end_ns) - begin_ns);
	put_subject(writer, item->subject);
	put_number(text, ',', item->count);
	uint64_t values[QP_ITEM_VALUES];
	for (unsigned i = 0, count = choose_values(writer, item, values); i < count; i++)
		put_number(text, ',', values[i]);
	g_string_append_c(text, ']');
}

const char *qp_lane_kind_name(enum qp_lane_kind kind)
{
	static const char *const names[] = { "calls",       "wakes",  "migrations", "marks",
					     "counter",     "lost",   "cpu",        "interrupts",
					     "page_faults", "kernel", "throttled" };
	return kind < QP_LANE_CALLS ? qp_state_name((enum qp_state)kind)
				    : names[kind - QP_LANE_CALLS];
}

static void put_lane(struct writer *writer, const struct qp_lane_choice *choice,
		     const struct qp_picture *picture)
{
	const struct qp_lane *lane = writer->lane;
	struct qp_window window = picture->window;
	begin_element(writer->text);
	g_string_append_printf(
		writer->text, "{\"%s\":%u,\"kind\":\"%s\",\"row\":%u,\"items\":[",
		choice->is_cpu ? "cpu" : "thread", choice->number, qp_lane_kind_name(lane->kind),
		lane->kind == QP_LANE_COUNTER ? (guint)qp_index_name(writer->host, lane->row)
					      : lane->row);
	if (lane->kind == QP_LANE_CALLS && picture->lists_calls) {
		window.resolution_ns = picture->least_call_ns;
		qp_lane_scan(lane, &window, UINT64_MAX, put_item, writer);
	} else {
		/* A counter keeps its value, so the line starts at some earlier point. */
		if (lane->kind == QP_LANE_COUNTER)
			window.begin_ns -= MIN(window.begin_ns, window.end_ns - window.begin_ns);
		qp_lane_draw(lane, &window, put_item, writer);
	}
	g_string_append(writer->text, "]}");
}

static bool is_chosen(const struct qp_lane *lane, const struct qp_lane_choice *choice)
{
	if (lane->kind != QP_LANE_CALLS)
		return lane->kind < QP_DRAWN_LANE_KINDS;
	return lane->row >= choice->first_row && lane->row - choice->first_row < choice->rows;
}

char *qp_answer_timeline(const struct qp_index *index, const struct qp_picture *picture)
{
	struct writer writer = { g_string_new(NULL), .index = index };
	g_string_printf(writer.text, "{\"schema\":%d,\"lanes\":[", QP_JSON_SCHEMA);
	for (guint i = 0; i < picture->choices->len; i++) {
		const struct qp_lane_choice *choice =
			&g_array_index(picture->choices, struct qp_lane_choice, i);
		const GArray *groups = choice->is_cpu ? index->cpus : index->threads;
		if (choice->number >= groups->len)
			continue;
		const struct qp_index_group *group =
			&g_array_index(groups, struct qp_index_group, choice->number);
		writer.host = group->host;
		QP_FOR_EACH_LISTED(const struct qp_lane, lane, group->lanes->lanes) {
			writer.lane = lane;
			if (is_chosen(lane, choice))
				put_lane(&writer, choice, picture);
		}
	}
	g_string_append(writer.text, "]}");
	return g_string_free(writer.text, FALSE);
}
