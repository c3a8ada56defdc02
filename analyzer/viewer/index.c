#include "analyzer/viewer/index.h"

#include "analyzer/output/remarks.h"
#include "analyzer/viewer/answers/answers.h"
#include "analyzer/viewer/reader_lock.h"
#include "common/loops.h"

static void destroy_host(gpointer data)
{
	g_array_unref(((struct qp_index_host *)data)->rows);
	g_free(data);
}

static void add_host(struct qp_index *index, const struct qp_host_store *store, guint first_name)
{
	struct qp_index_host *host = g_new(struct qp_index_host, 1);
	*host = (struct qp_index_host){ store, index->threads->len, first_name,
					g_array_new(FALSE, FALSE, sizeof(guint)) };
	g_ptr_array_add(index->hosts, host);
	QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(store->model)) {
		struct qp_index_group group = { host, qp_groups_at(store->threads, thread->index),
						thread };
		g_array_append_val(index->threads, group);
	}
	for (guint cpu = 0; cpu < qp_model_facts(store->model)->cpu_count; cpu++) {
		struct qp_index_group group = { host, qp_groups_at(store->cpus, cpu), NULL };
		g_array_append_val(index->cpus, group);
	}
	QP_FOR_EACH(struct qp_function, function,
		    qp_functions_all(qp_model_functions(store->model))) {
		const struct qp_row *row = qp_profile_row_of(index->store->profile, function);
		guint place = row ? row->index : G_MAXUINT;
		g_array_append_val(host->rows, place);
	}
	index->calls += store->kept_calls;
	index->skipped_under_ns = MAX(index->skipped_under_ns, store->skipped_under_ns);
	index->too_deep |= store->too_deep;
}

/* Takes the store. */
static struct qp_index *create(struct qp_store *store, struct qp_index *coarser)
{
	struct qp_index *index = g_atomic_rc_box_new(struct qp_index);
	*index = (struct qp_index){
		.store = store,
		.outline = coarser ? coarser->outline : store,
		.hosts = g_ptr_array_new_with_free_func(destroy_host),
		.threads = g_array_new(FALSE, FALSE, sizeof(struct qp_index_group)),
		.cpus = g_array_new(FALSE, FALSE, sizeof(struct qp_index_group)),
		.first_ns = store->profile->first_ns,
		.begin_ns = store->profile->begin_ns,
		.end_ns = store->profile->end_ns,
		.coarser = coarser ? qp_index_ref(coarser) : NULL,
	};
	guint first_name = QP_FIXED_NAMES;
	QP_FOR_EACH(const struct qp_host_store, host, store->hosts) {
		add_host(index, host, first_name);
		first_name += host->names->len - 1;
	}
	index->summary = qp_answer_summary(index);
	return index;
}

struct qp_index *qp_index_build(const struct qp_reader *reader, GError **error)
{
	QP_HOLD_READER_LOCK();
	struct qp_store_plan plan = QP_OUTLINE_PLAN;
	plan.draws = true;
	g_autoptr(qp_store) store = qp_store_read(reader, plan, error);
	if (!store || !qp_profile_check_not_empty(store->profile, error))
		return NULL;
	qp_profile_warn(store->profile);
	return create(g_steal_pointer(&store), NULL);
}

struct qp_index *qp_index_refine(struct qp_index *coarse, GError **error)
{
	QP_HOLD_READER_LOCK();
	qp_store_speed_up_ranges(coarse->store);
	struct qp_store_plan plan = { .draws = true,
				      .prepare = qp_reader_lock_share_while_reading };
	struct qp_store *store = qp_store_read_part(
		coarse->outline, &coarse->outline->reader.selection, plan, error);
	return store ? create(store, coarse) : NULL;
}

static void clear_index(gpointer data)
{
	struct qp_index *index = data;
	g_array_unref(index->threads);
	g_array_unref(index->cpus);
	g_ptr_array_unref(index->hosts);
	qp_store_destroy(index->store);
	g_clear_pointer(&index->coarser, qp_index_unref);
	g_free(index->summary);
}

struct qp_index *qp_index_ref(struct qp_index *index)
{
	return g_atomic_rc_box_acquire(index);
}

void qp_index_unref(struct qp_index *index)
{
	g_atomic_rc_box_release_full(index, clear_index);
}
