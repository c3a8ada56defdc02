/* gprof's format. It knows one binary; the others' functions are there for qprof alone. */
#include "analyzer/output/exports/format.h"
#include "analyzer/query/call_graph.h"
#include "common/duration.h"
#include "tracepoints/gmon/writer.h"

#define FINEST_RATE 1000000

struct gmon {
	struct qp_gmon_writer writer;
	GHashTable *numbers; /* from a module's key to its number, plus one */
};

static void write_bytes(void *out, const void *bytes, size_t size)
{
	fwrite(bytes, 1, size, out);
}

static bool is_named(const struct qp_module *module, const char *name)
{
	g_autofree char *base = g_path_get_basename(name);
	g_autofree char *own = g_path_get_basename(module->path);
	return g_str_equal(base, own);
}

/* A program before a library, and then the one with the most functions. */
static const struct qp_row *choose_program(const struct qp_profile *profile, const char *name,
					   GError **error)
{
	g_autoptr(GHashTable) scores = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) names = g_string_new(NULL);
	const struct qp_row *best = NULL;
	guint best_score = 0;
	QP_FOR_EACH(const struct qp_row, row, profile->rows) {
		struct qp_module *module = row->function->module;
		if (!module || !module->path)
			continue;
		guint score = GPOINTER_TO_UINT(g_hash_table_lookup(scores, module)) + 1;
		if (score == 1 && !qp_path_is_library(module->path))
			score += profile->rows->len;
		if (g_hash_table_insert(scores, module, GUINT_TO_POINTER(score)))
			g_string_append_printf(names, "%s%s", names->len ? ", " : "", module->path);
		if (score > best_score && (!name || is_named(module, name))) {
			best = row;
			best_score = score;
		}
	}
	if (!best && names->len)
		qp_fail(error, "no function of a binary named '%s' ran: choose one of %s", name,
			names->str);
	else if (!best)
		qp_fail(error,
			"the trace does not say which binary its functions are in, and gprof "
			"needs that: export it as callgrind or pprof");
	return best;
}

static uint64_t address_of(const struct gmon *gmon, const struct qp_function *function)
{
	struct qp_module *module = function->module;
	if (!module || g_hash_table_size(gmon->numbers) == QP_GMON_NO_MODULE)
		return QP_GMON_ADDRESS(QP_GMON_NO_MODULE, function->address);
	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(gmon->numbers, &module->key));
	if (!number) {
		number = g_hash_table_size(gmon->numbers) + 1;
		g_hash_table_insert(gmon->numbers, &module->key, GUINT_TO_POINTER(number));
		g_autofree char *text = g_strconcat(module->build_id ? module->build_id : "", " ",
						    module->path, NULL);
		struct qp_gmon_note note = { QP_GMON_NOTE_MODULE,
					     .values = { number - 1, module->key,
							 function->address - function->offset } };
		qp_gmon_add_note(&gmon->writer, note, text);
	}
	return QP_GMON_ADDRESS(number - 1, function->offset);
}

/* gprof knows a function by its address, so an inherited call would count as the parent's. */
static bool is_code(const struct qp_function *function)
{
	return function && function->kind == QP_FUNCTION_CODE && !function->inherited_from;
}

/* gprof adds a bin up in an int. */
static uint32_t choose_rate(const struct qp_profile *profile, int weight)
{
	uint32_t rate = FINEST_RATE;
	QP_FOR_EACH(const struct qp_row, row, profile->rows)
		while (rate > 1 &&
		       qp_weigh(weight, &row->figures->self) / (QP_SECOND / rate) >= INT32_MAX)
			rate /= 10;
	return rate;
}

/* gprof's time is CPU time, where the trace tells it. */
static int choose_weight(const struct qp_export_job *job, const struct qp_profile *profile)
{
	QP_FOR_EACH(const struct qp_row, row, profile->rows)
		if (!job->has_weight && row->figures->self.ns[QP_RUNNING])
			return QP_RUNNING;
	return job->weight;
}

static void write_process(const struct gmon *gmon, const struct qp_profile *profile,
			  const struct qp_module *program, int weight)
{
	g_autofree char *name = g_path_get_basename(program->path);
	uint64_t state = weight == QP_WEIGHT_WALL ? QP_UNKNOWN : (uint64_t)weight;
	uint64_t duration_ns = profile->end_ns - MIN(profile->end_ns, profile->begin_ns);
	qp_gmon_add_note(
		&gmon->writer,
		(struct qp_gmon_note){ QP_GMON_NOTE_PROCESS, .values = { 0, duration_ns, state } },
		name);
}

static bool write_gmon(const struct qp_export_job *job, const struct qp_profile *profile,
		       const GPtrArray *sums, GError **error)
{
	const struct qp_row *first = choose_program(profile, job->module, error);
	if (!first)
		return false;
	const struct qp_module *program = first->function->module;
	int weight = choose_weight(job, profile);
	uint32_t rate = choose_rate(profile, weight);
	g_autoptr(GHashTable) numbers = g_hash_table_new(g_int64_hash, g_int64_equal);
	/* Without it, gprof has no count for calls from outside. */
	uint64_t entry_point = qp_symbolizer_entry_point(job->symbolizer, program);
	struct gmon gmon = { { write_bytes, job->out, rate, entry_point }, numbers };
	qp_gmon_begin(&gmon.writer);
	write_process(&gmon, profile, program, weight);
	address_of(&gmon, first->function);

	bool has_blocks = false, has_inherited = false;
	uint64_t period_ns = QP_SECOND / rate;
	QP_FOR_EACH(const struct qp_row, row, profile->rows) {
		uint64_t samples =
			(qp_weigh(weight, &row->figures->self) + period_ns / 2) / period_ns;
		has_blocks |= row->function->kind == QP_FUNCTION_LABEL;
		has_inherited |= row->function->inherited_from != NULL;
		if (is_code(row->function))
			qp_gmon_add_samples(&gmon.writer, address_of(&gmon, row->function),
					    samples);
	}
	g_autoptr(GPtrArray) arcs = qp_arcs_merge(profile, sums);
	QP_FOR_EACH(const struct qp_arc, arc, arcs) {
		uint64_t from = is_code(arc->caller) ? address_of(&gmon, arc->caller) : 0;
		if (is_code(arc->callee))
			qp_gmon_add_calls(&gmon.writer, from, address_of(&gmon, arc->callee),
					  arc->sums.calls + arc->sums.incomplete);
	}
	if (has_blocks)
		qp_warn("gprof has no named blocks, so their own time is left out");
	if (has_inherited)
		qp_warn("gprof cannot tell a forked child's inherited calls from its parent's, so "
			"their own time is left out");
	qp_inform("it has %s time; give gprof %s with it", qp_weight_name(weight), program->path);
	return true;
}

const struct qp_export_format qp_gmon_format = {
	.name = "gmon",
	.is_binary = true,
	.takes_weight = true,
	.takes_module = true,
	.observe = qp_arcs_observe,
	.destroy = (GDestroyNotify)g_hash_table_destroy,
	.write = write_gmon,
};
