/* Answers with how often each thread set each mark. A program's own events are marks too. */
#include "analyzer/viewer/answers/answers.h"
#include "common/loops.h"

struct mark_sum {
	uint64_t count, first_ns, last_ns;
};

static void count_mark(void *sums, const struct qp_item *mark)
{
	gpointer name = GSIZE_TO_POINTER(mark->subject);
	if (!g_hash_table_contains(sums, name))
		g_hash_table_insert(sums, name, g_new0(struct mark_sum, 1));
	struct mark_sum *sum = g_hash_table_lookup(sums, name);
	if (!sum->count++)
		sum->first_ns = mark->begin_ns;
	sum->last_ns = mark->begin_ns;
}

static void add_marks(json_t *list, const struct qp_index *index,
		      const struct qp_index_group *group, const struct qp_window *window)
{
	const struct qp_lane *lane = qp_group_lane(group->lanes, QP_LANE_MARKS);
	if (!lane)
		return;
	g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	qp_lane_scan(lane, window, UINT64_MAX, count_mark, sums);
	GHashTableIter iterator;
	gpointer name;
	gpointer value;
	for (g_hash_table_iter_init(&iterator, sums);
	     g_hash_table_iter_next(&iterator, &name, &value);) {
		const struct mark_sum *sum = value;
		json_array_append_new(
			list,
			json_pack("{so so so so so}", "name",
				  qp_json_count(qp_index_name(group->host, GPOINTER_TO_SIZE(name))),
				  "thread",
				  qp_json_count(group->host->first_thread + group->thread->index),
				  "count", qp_json_count(sum->count), "first_ns",
				  qp_json_count(qp_index_relative(index, sum->first_ns)), "last_ns",
				  qp_json_count(qp_index_relative(index, sum->last_ns))));
	}
}

char *qp_answer_marks(const struct qp_index *index, int32_t tid, const struct qp_window *window)
{
	json_t *marks = json_array();
	QP_FOR_EACH_VALUE(const struct qp_index_group, group, index->threads)
		if (!tid || group->thread->tid == tid)
			add_marks(marks, index, group, window);
	return qp_answer_text(json_pack("{so}", "marks", marks));
}
