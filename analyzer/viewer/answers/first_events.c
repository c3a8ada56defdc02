/* Collects the first marks of every thread and name with their fields, for the one-file page. */
#include "analyzer/viewer/answers/answers.h"

/* Past the usual number, a thread and name gets only a few, so that rare ones still have room. */
#define USUAL_EVENTS 10000
#define MAX_EVENTS 20000
#define FEW_EVENTS 10

struct host_events {
	struct qp_first_events *all;
	struct qp_model *model;
	GHashTable *lists; /* by thread and name; they belong to `all` */
};

struct qp_first_events {
	GPtrArray *hosts;
	json_t *lists;
	guint count;
};

static void destroy_host(gpointer data)
{
	struct host_events *host = data;
	g_hash_table_unref(host->lists);
	g_free(host);
}

struct qp_first_events *qp_first_events_create(void)
{
	struct qp_first_events *all = g_new(struct qp_first_events, 1);
	*all = (struct qp_first_events){ g_ptr_array_new_with_free_func(destroy_host),
					 .lists = json_array() };
	return all;
}

void qp_first_events_destroy(struct qp_first_events *all)
{
	g_ptr_array_unref(all->hosts);
	json_decref(all->lists);
	g_free(all);
}

static json_t *list_for(struct host_events *host, const struct qp_mark *mark)
{
	g_autofree char *key = g_strdup_printf("%d %s", mark->thread->tid, mark->label->name);
	json_t *events = g_hash_table_lookup(host->lists, key);
	if (events)
		return events;
	events = json_array();
	json_array_append_new(host->all->lists,
			      json_pack("{so si so so}", "host",
					qp_json_text(qp_model_facts(host->model)->host), "tid",
					mark->thread->tid, "name", qp_json_text(mark->label->name),
					"events", events));
	g_hash_table_insert(host->lists, g_steal_pointer(&key), events);
	return events;
}

static void on_mark(void *data, const struct qp_mark *mark)
{
	struct host_events *host = data;
	if (mark->is_counter || host->all->count >= MAX_EVENTS)
		return;
	json_t *events = list_for(host, mark);
	size_t limit = host->all->count < USUAL_EVENTS ? QP_MAX_LISTED_EVENTS : FEW_EVENTS;
	if (json_array_size(events) >= limit)
		return;
	json_array_append_new(events, qp_answer_event(mark));
	host->all->count++;
}

void qp_first_events_prepare(void *data, struct qp_model *model)
{
	static const struct qp_observer observer = { .on_mark = on_mark };
	struct host_events *host = g_new(struct host_events, 1);
	*host = (struct host_events){
		data, model, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)
	};
	g_ptr_array_add(host->all->hosts, host);
	qp_model_observe(model, &observer, host);
}

json_t *qp_answer_first_events(const struct qp_first_events *all)
{
	return json_pack("{sO}", "lists", all->lists);
}
