#include "analyzer/store/store.h"

#include <sys/stat.h>

#include "analyzer/input/chunk_index.h"
#include "analyzer/input/skeleton.h"
#include "common/duration.h"
#include "common/loops.h"

/* The longest period of a cgroup's limit, at whose end the kernel counts the throttled time. */
#define THROTTLED_COUNT_DELAY_NS QP_SECOND

static char *stamp_of(char **paths)
{
	GString *stamp = g_string_new(NULL);
	for (struct stat status; *paths && stat(*paths, &status) == 0; paths++)
		g_string_append_printf(stamp, "%ju %jd.%ld ", (uintmax_t)status.st_ino,
				       (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
	return g_string_free(stamp, FALSE);
}

bool qp_store_check_current(const struct qp_store *store, GError **error)
{
	g_autofree char *stamp = stamp_of(store->reader.paths);
	return g_str_equal(stamp, store->stamp) ||
	       qp_fail(error, "%s has changed since it was opened: open it again",
		       store->reader.paths[0]);
}

static void add_host(void *data, struct qp_model *model)
{
	struct qp_store *store = data;
	g_ptr_array_add(store->hosts, qp_host_store_create(model, &store->plan));
	struct qp_facts *facts = qp_model_facts(model);
	if (!facts->chunk_index)
		facts->chunk_index = qp_chunk_index_create();
	else
		qp_chunk_index_ref(facts->chunk_index);
	g_ptr_array_add(store->chunk_indexes, facts->chunk_index);
}

static struct qp_store *create(const struct qp_reader *reader, struct qp_store_plan plan)
{
	struct qp_store *store = g_new(struct qp_store, 1);
	*store = (struct qp_store){
		.reader = *reader,
		.hosts = g_ptr_array_new_with_free_func((GDestroyNotify)qp_host_store_destroy),
		.plan = plan,
		.pass = { add_host, store, .parallel = !plan.prepare },
		.chunk_indexes =
			g_ptr_array_new_with_free_func((GDestroyNotify)qp_chunk_index_unref),
		.stamp = stamp_of(reader->paths),
	};
	store->reader.paths = g_strdupv(reader->paths);
	return store;
}

static bool finish(struct qp_store *store, GError **error)
{
	store->profile = store->pass.profile;
	QP_FOR_EACH(struct qp_host_store, host, store->hosts)
		if (!qp_host_store_finish(host, error))
			return false;
	return true;
}

struct qp_store *qp_store_read(const struct qp_reader *reader, struct qp_store_plan plan,
			       GError **error)
{
	g_autoptr(qp_store) store = create(reader, plan);
	bool read = qp_reader_read(&store->reader, &store->pass, error) && finish(store, error);
	return read ? g_steal_pointer(&store) : NULL;
}

void qp_store_destroy(struct qp_store *store)
{
	if (!store)
		return;
	qp_pass_clear(&store->pass);
	g_ptr_array_unref(store->hosts);
	g_ptr_array_unref(store->chunk_indexes);
	qp_skeleton_destroy(store->skeleton);
	g_strfreev(store->reader.paths);
	g_free(store->stamp);
	g_free(store);
}

void qp_store_speed_up_ranges(struct qp_store *store)
{
	/* A note of damage must name the user's file. */
	QP_FOR_EACH(struct qp_model, model, store->profile->models)
		if (qp_model_facts(model)->damaged)
			return;
	if (!store->skeleton)
		store->skeleton = qp_skeleton_create((const char *const *)store->reader.paths);
}

struct qp_selection qp_store_select(const struct qp_store *store, struct qp_interval range)
{
	struct qp_selection selection = store->reader.selection;
	if (range.begin_ns > store->profile->begin_ns)
		selection.begin = (struct qp_bound){ QP_BOUND_ABSOLUTE, range.begin_ns };
	if (range.end_ns < store->profile->end_ns)
		selection.end = (struct qp_bound){ QP_BOUND_ABSOLUTE, range.end_ns };
	return selection;
}

uint64_t qp_store_end_of_evidence(const struct qp_store *store, uint64_t end_ns)
{
	QP_FOR_EACH(const struct qp_model, model, store->profile->models)
		if (qp_model_has_throttled_count(model))
			return end_ns + THROTTLED_COUNT_DELAY_NS;
	return end_ns;
}

struct rereading {
	const struct qp_store *store;
	const struct qp_selection *selection;
	const struct qp_skeleton *skeleton;
	qp_prepare_model *prepare;
	void *data;
	guint hosts;
};

/* Hosts come in the same order in every reading. */
static void prepare_again(void *data, struct qp_model *model)
{
	struct rereading *rereading = data;
	const GPtrArray *indexes = rereading->store->chunk_indexes;
	struct qp_facts *facts = qp_model_facts(model);
	/* A pair of events needs the calls that are open around it, whenever it begins. */
	if (rereading->hosts < indexes->len &&
	    !qp_model_facts(rereading->store->profile->models->pdata[rereading->hosts])
		     ->has_pairs &&
	    rereading->selection->begin.kind == QP_BOUND_ABSOLUTE) {
		facts->chunk_index = indexes->pdata[rereading->hosts];
		facts->skips_until_ns = rereading->selection->begin.ns;
	}
	facts->skeleton = rereading->skeleton;
	rereading->hosts++;
	if (rereading->prepare)
		rereading->prepare(rereading->data, model);
}

bool qp_store_read_again(const struct qp_store *store, const struct qp_selection *selection,
			 struct qp_pass *pass, GError **error)
{
	struct qp_reader reader = store->reader;
	reader.selection = *selection;
	const struct qp_skeleton *skeleton = store->skeleton;
	if (skeleton)
		reader.paths = (char **)qp_skeleton_borrow_paths(skeleton);
	struct rereading rereading = { store, selection, skeleton, pass->prepare, pass->data, 0 };
	pass->prepare = prepare_again;
	pass->data = &rereading;
	bool read = qp_store_check_current(store, error) && qp_reader_read(&reader, pass, error);
	pass->prepare = rereading.prepare;
	pass->data = rereading.data;
	return read;
}

const struct qp_row *qp_store_row_of(const struct qp_store *store,
				     const struct qp_function *function)
{
	const struct qp_row *found = qp_profile_row_of(store->profile, function);
	if (found || function->module || function->kind != QP_FUNCTION_CODE)
		return found;
	/* A reading may end before the trace tells which binary the function is in. */
	QP_FOR_EACH(const struct qp_row, row, store->profile->rows)
		if (row->function->address == function->address)
			return row;
	return NULL;
}

/* A trace may name a thread or a function long after the range. */
static void copy_names(const struct qp_store *whole, const struct qp_host_store *from,
		       const struct qp_host_store *into)
{
	const GPtrArray *threads = qp_model_threads(from->model);
	QP_FOR_EACH(struct qp_thread, thread, qp_model_threads(into->model)) {
		const struct qp_thread *known =
			thread->index < threads->len ? threads->pdata[thread->index] : NULL;
		if (known && known->tid == thread->tid) {
			g_strlcpy(thread->name, known->name, sizeof(thread->name));
			thread->pid = known->pid;
		}
	}
	QP_FOR_EACH(struct qp_function, function,
		    qp_functions_all(qp_model_functions(into->model))) {
		bool lacks_name = !function->name || function->unnamed_reason;
		const struct qp_row *row = lacks_name ? qp_store_row_of(whole, function) : NULL;
		if (row && !row->function->unnamed_reason) {
			g_free(function->name);
			function->name = g_strdup(row->function->name);
			function->unnamed_reason = NULL;
		}
	}
}

struct qp_store *qp_store_read_part(const struct qp_store *whole,
				    const struct qp_selection *selection, struct qp_store_plan plan,
				    GError **error)
{
	g_autoptr(qp_store) part = create(&whole->reader, plan);
	part->reader.selection = *selection;
	if (!qp_store_read_again(whole, selection, &part->pass, error) || !finish(part, error))
		return NULL;
	if (part->hosts->len != whole->hosts->len) {
		qp_fail(error,
			"the trace changed while it was read: wait for the recording to end, "
			"or read a copy");
		return NULL;
	}
	for (guint i = 0; i < part->hosts->len; i++)
		copy_names(whole, whole->hosts->pdata[i], part->hosts->pdata[i]);
	return g_steal_pointer(&part);
}
