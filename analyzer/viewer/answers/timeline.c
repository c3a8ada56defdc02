/* Written without Jansson: a picture has up to a hundred thousand numbers, many times a second. */
#include <math.h>

#include "analyzer/viewer/answers/answers.h"
#include "common/loops.h"

#define MAX_DIGITS 20

struct writer {
	GString *text;
	const struct qp_index *index;
	const struct qp_group *group;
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
		subject = qp_group_function(writer->group, subject);
	else if (kind == QP_LANE_CPU || kind == QP_LANE_WAKES)
		subject += writer->group->host->first_thread;
	put_number(writer->text, ',', subject);
}

static void begin_element(GString *text)
{
	if (text->str[text->len - 1] != '[')
		g_string_append_c(text, ',');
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
	for (unsigned i = 0; i < item->value_count; i++)
		put_number(text, ',', item->values[i]);
	g_string_append_c(text, ']');
}

static void put_lane(struct writer *writer, const struct qp_lane_choice *choice,
		     const struct qp_picture *picture)
{
	const struct qp_lane *lane = writer->lane;
	struct qp_window window = picture->window;
	begin_element(writer->text);
	g_string_append_printf(writer->text, "{\"%s\":%u,\"kind\":\"%s\",\"row\":%u,\"items\":[",
			       choice->is_cpu ? "cpu" : "thread", choice->number,
			       qp_lane_kind_name(lane->kind), lane->row);
	if (lane->kind == QP_LANE_CALLS && picture->lists_calls) {
		window.resolution_ns = picture->least_call_ns;
		qp_track_scan(&lane->track, &window, UINT64_MAX, put_item, writer);
	} else {
		/* A counter keeps its value, so the line starts at some earlier point. */
		if (lane->kind == QP_LANE_COUNTER)
			window.begin_ns -= MIN(window.begin_ns, window.end_ns - window.begin_ns);
		qp_track_draw(&lane->track, &window, put_item, writer);
	}
	g_string_append(writer->text, "]}");
}

char *qp_answer_timeline(const struct qp_index *index, const struct qp_picture *picture)
{
	struct writer writer = { g_string_new(NULL), .index = index };
	g_string_printf(writer.text, "{\"schema\":%d,\"lanes\":[", QP_JSON_SCHEMA);
	for (guint i = 0; i < picture->choices->len; i++) {
		const struct qp_lane_choice *choice =
			&g_array_index(picture->choices, struct qp_lane_choice, i);
		const GPtrArray *groups = choice->is_cpu ? index->cpus : index->threads;
		if (choice->number >= groups->len)
			continue;
		writer.group = groups->pdata[choice->number];
		QP_FOR_EACH(const struct qp_lane, lane, writer.group->lanes) {
			writer.lane = lane;
			if (lane->kind != QP_LANE_CALLS ||
			    (lane->row >= choice->first_row &&
			     lane->row - choice->first_row < choice->rows))
				put_lane(&writer, choice, picture);
		}
	}
	g_string_append(writer.text, "]}");
	return g_string_free(writer.text, FALSE);
}
