/*
 * Lists one thread's marks of one name, with their fields. The index has only their times, which
 * tell how little of the trace must be read again for the rest.
 */
#include "analyzer/output/tags.h"
#include "analyzer/viewer/answers/answers.h"

struct qp_mark_list {
	const struct qp_index *index;
	const struct qp_index_group *group;
	uint64_t subject; /* the name's number in its host */
	uint64_t count, first_ns, last_ns, next_ns;
	guint hosts_seen;
	json_t *events;
};

static void note_time(void *data, const struct qp_item *mark)
{
	struct qp_mark_list *list = data;
	if (mark->subject != list->subject)
		return;
	if (!list->count)
		list->first_ns = mark->begin_ns;
	if (list->count < QP_MAX_LISTED_EVENTS)
		list->last_ns = mark->begin_ns;
	else if (list->count == QP_MAX_LISTED_EVENTS)
		list->next_ns = mark->begin_ns;
	list->count++;
}

struct qp_mark_list *qp_mark_list_create(const struct qp_index *index, uint64_t thread,
					 uint64_t name, const struct qp_window *window,
					 GError **error)
{
	const struct qp_index_group *group =
		thread < index->threads->len
			? &g_array_index(index->threads, struct qp_index_group, thread)
			: NULL;
	const struct qp_lane *lane = group ? qp_group_lane(group->lanes, QP_LANE_MARKS) : NULL;
	if (!lane) {
		qp_fail_usage(error, "'thread' must be the number of a thread that has marks");
		return NULL;
	}
	struct qp_mark_list *list = g_new(struct qp_mark_list, 1);
	*list = (struct qp_mark_list){ index, group, name + 1 - group->host->first_name,
				       .events = json_array() };
	qp_lane_scan(lane, window, UINT64_MAX, note_time, list);
	return list;
}

void qp_mark_list_destroy(struct qp_mark_list *list)
{
	json_decref(list->events);
	g_free(list);
}

struct qp_interval qp_mark_list_range(const struct qp_mark_list *list)
{
	return list->count ? (struct qp_interval){ list->first_ns, list->last_ns + 1 }
			   : (struct qp_interval){ 0 };
}

json_t *qp_answer_event(const struct qp_mark *mark)
{
	return json_pack("{so so}", "time_ns", qp_json_count(mark->time_ns), "tags",
			 qp_tags_json(mark->tags));
}

static void on_mark(void *data, const struct qp_mark *mark)
{
	struct qp_mark_list *list = data;
	if (mark->is_counter || mark->thread->tid != list->group->thread->tid ||
	    mark->time_ns < list->first_ns || mark->time_ns > list->last_ns ||
	    !g_str_equal(mark->label->name, list->group->host->store->names->pdata[list->subject]))
		return;
	json_array_append_new(list->events, qp_answer_event(mark));
}

void qp_mark_list_prepare(void *data, struct qp_model *model)
{
	static const struct qp_observer observer = { .on_mark = on_mark };
	struct qp_mark_list *list = data;
	const GPtrArray *hosts = list->index->hosts;
	guint host = list->hosts_seen++;
	if (host < hosts->len && hosts->pdata[host] == list->group->host)
		qp_model_observe(model, &observer, list);
}

json_t *qp_answer_events(const struct qp_mark_list *list)
{
	json_t *next = list->next_ns ? qp_json_count(list->next_ns) : json_null();
	return json_pack("{sO so so}", "events", list->events, "count", qp_json_count(list->count),
			 "next_ns", next);
}
