#include "analyzer/viewer/index/index.h"

#include <sys/stat.h>

#include "analyzer/reports/numbers.h"
#include "analyzer/reports/remarks.h"
#include "analyzer/viewer/answers/answers.h"
#include "common/loops.h"

/* Up to this many calls, a hurried index is a complete one. */
#define CALLS_BEFORE_SKIPPING 250000
#define MAX_SPIKY_FUNCTIONS 12

const char *qp_lane_kind_name(enum qp_lane_kind kind)
{
	static const char *const names[] = { "calls",   "wakes", "migrations", "marks",
					     "counter", "lost",  "cpu",        "interrupts" };
	return kind < QP_LANE_CALLS ? qp_state_name((enum qp_state)kind)
				    : names[kind - QP_LANE_CALLS];
}

static void destroy_host(gpointer data)
{
	struct qp_host_index *host = data;
	g_ptr_array_unref(host->threads);
	g_ptr_array_unref(host->cpus);
	g_array_unref(host->rows);
	g_free(host);
}

static void add_host(void *data, struct qp_model *model)
{
	struct qp_host_index *host = g_new(struct qp_host_index, 1);
	*host = (struct qp_host_index){
		.index = data,
		.model = model,
		.threads = g_ptr_array_new_with_free_func((GDestroyNotify)qp_group_destroy),
		.cpus = g_ptr_array_new_with_free_func((GDestroyNotify)qp_group_destroy),
		.rows = g_array_new(FALSE, FALSE, sizeof(guint)),
	};
	g_ptr_array_add(host->index->hosts, host);
	qp_index_observe(host);
}

static void gather_groups(struct qp_host_index *host, GPtrArray *groups, guint count,
			  GPtrArray *all)
{
	for (guint number = 0; number < count; number++) {
		struct qp_group *group = qp_host_group(host, groups, number);
		qp_group_finish(group);
		g_ptr_array_add(all, group);
	}
}

static void finish_host(struct qp_host_index *host, const struct qp_profile *profile)
{
	struct qp_index *index = host->index;
	host->first_thread = index->threads->len;
	gather_groups(host, host->threads, qp_model_threads(host->model)->len, index->threads);
	gather_groups(host, host->cpus, qp_model_facts(host->model)->cpu_count, index->cpus);
	QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(host->model))
		qp_host_group(host, host->threads, thread->index)->tid = thread->tid;
	QP_FOR_EACH(struct qp_function, function,
		    qp_functions_all(qp_model_functions(host->model))) {
		const struct qp_row *row = qp_profile_row_of(profile, function);
		guint place = row ? row->index : G_MAXUINT;
		g_array_append_val(host->rows, place);
	}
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

static char **find_spiky_labels(const struct qp_profile *profile)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	g_ptr_array_extend(rows, profile->rows, NULL, NULL);
	g_ptr_array_sort(rows, compare_spikes);
	g_autoptr(GStrvBuilder) labels = g_strv_builder_new();
	for (guint i = 0; i < MIN(rows->len, MAX_SPIKY_FUNCTIONS); i++)
		g_strv_builder_add(labels, ((const struct qp_row *)rows->pdata[i])->label);
	return g_strv_builder_end(labels);
}

static char *stamp_of(char **paths)
{
	GString *stamp = g_string_new(NULL);
	for (struct stat status; *paths && stat(*paths, &status) == 0; paths++)
		g_string_append_printf(stamp, "%ju %jd.%ld ", (uintmax_t)status.st_ino,
				       (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
	return g_string_free(stamp, FALSE);
}

bool qp_index_check_current(const struct qp_index *index, GError **error)
{
	g_autofree char *stamp = stamp_of(index->paths);
	return g_str_equal(stamp, index->stamp) ||
	       qp_fail(error, "%s has changed since it was opened: open it again", index->paths[0]);
}

static void clear_index(gpointer data)
{
	struct qp_index *index = data;
	g_ptr_array_unref(index->threads);
	g_ptr_array_unref(index->cpus);
	g_ptr_array_unref(index->hosts);
	g_hash_table_destroy(index->name_numbers);
	g_ptr_array_unref(index->names);
	qp_store_destroy(index->store);
	g_free(index->summary);
	g_strfreev(index->spiky_labels);
	g_strfreev(index->paths);
	g_free(index->stamp);
}

struct qp_index *qp_index_build(const struct qp_reader *reader, enum qp_index_pass kind,
				GError **error)
{
	g_autoptr(qp_index) index = g_atomic_rc_box_new(struct qp_index);
	*index = (struct qp_index){
		.paths = g_strdupv(reader->paths),
		.stamp = stamp_of(reader->paths),
		.selection = reader->selection,
		.store = qp_store_create(),
		.hosts = g_ptr_array_new_with_free_func(destroy_host),
		.threads = g_ptr_array_new(),
		.cpus = g_ptr_array_new(),
		.names = g_ptr_array_new_with_free_func(g_free),
		.name_numbers = g_hash_table_new(g_str_hash, g_str_equal),
		.hurried = kind == QP_INDEX_HURRIED,
		.calls_before_skipping = CALLS_BEFORE_SKIPPING,
	};
	g_ptr_array_add(index->names, g_strdup(""));

	g_auto(qp_pass) pass = { .prepare = add_host, .data = index };
	if (!qp_reader_read(reader, &pass, error) ||
	    !qp_profile_check_not_empty(pass.profile, error))
		return NULL;
	QP_FOR_EACH(struct qp_host_index, host, index->hosts)
		finish_host(host, pass.profile);
	index->first_ns = pass.profile->first_ns;
	index->begin_ns = pass.profile->begin_ns;
	index->end_ns = pass.profile->end_ns;
	index->summary = qp_answer_summary(index, pass.profile);
	if (kind == QP_INDEX_AT_ONCE)
		index->spiky_labels = find_spiky_labels(pass.profile);
	if (kind != QP_INDEX_REFINED)
		qp_profile_warn(pass.profile);
	QP_FOR_EACH(struct qp_host_index, host, index->hosts)
		host->model = NULL;
	return qp_store_check(index->store, error) ? g_steal_pointer(&index) : NULL;
}

struct qp_index *qp_index_ref(struct qp_index *index)
{
	return g_atomic_rc_box_acquire(index);
}

void qp_index_unref(struct qp_index *index)
{
	g_atomic_rc_box_release_full(index, clear_index);
}
