/* pprof's gzipped protobuf. Messages that follow each other merge, so it is written in parts. */
#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#include "analyzer/output/exports/stacks.h"
#include "pprof.pb-c.h"

struct pprof {
	gzFile out;
	GHashTable *strings;  /* to their indexes */
	GHashTable *mappings; /* from a module's key to its id */
};

static void write_part(const struct pprof *pprof, const Pprof__Profile *part)
{
	g_autofree uint8_t *bytes = g_malloc(pprof__profile__get_packed_size(part));
	gzwrite(pprof->out, bytes, (unsigned)pprof__profile__pack(part, bytes));
}

static int64_t index_of(const struct pprof *pprof, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
	gpointer known;
	if (g_hash_table_lookup_extended(pprof->strings, valid, NULL, &known))
		return GPOINTER_TO_UINT(known);
	Pprof__Profile part = PPROF__PROFILE__INIT;
	part.n_string_table = 1;
	part.string_table = &valid;
	write_part(pprof, &part);
	guint index = g_hash_table_size(pprof->strings);
	g_hash_table_insert(pprof->strings, g_steal_pointer(&valid), GUINT_TO_POINTER(index));
	return index;
}

static void write_type(const struct pprof *pprof, const char *name, const char *unit)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT, *list = &type;
	type.type = index_of(pprof, name);
	type.unit = index_of(pprof, unit);
	Pprof__Profile part = PPROF__PROFILE__INIT;
	part.n_sample_type = 1;
	part.sample_type = &list;
	write_part(pprof, &part);
}

static void write_header(const struct pprof *pprof, const struct qp_profile *profile, int weight)
{
	index_of(pprof, "");
	write_type(pprof, "calls", "count");
	for (int each = QP_WEIGHT_WALL; each < QP_STATE_COUNT; each++)
		write_type(pprof, qp_weight_name(each), "nanoseconds");
	Pprof__Profile part = PPROF__PROFILE__INIT;
	part.has_time_nanos = part.has_duration_nanos = part.has_default_sample_type = true;
	part.time_nanos = (int64_t)profile->begin_ns;
	part.duration_nanos = (int64_t)(profile->end_ns - MIN(profile->end_ns, profile->begin_ns));
	part.default_sample_type = index_of(pprof, qp_weight_name(weight));
	write_part(pprof, &part);
}

static uint64_t mapping_of(const struct pprof *pprof, struct qp_module *module)
{
	guint id =
		module ? GPOINTER_TO_UINT(g_hash_table_lookup(pprof->mappings, &module->key)) : 0;
	if (id || !module)
		return id;
	id = g_hash_table_size(pprof->mappings) + 1;
	g_hash_table_insert(pprof->mappings, &module->key, GUINT_TO_POINTER(id));
	Pprof__Mapping mapping = PPROF__MAPPING__INIT, *list = &mapping;
	mapping.id = id;
	mapping.filename = index_of(pprof, module->path);
	mapping.build_id = index_of(pprof, module->build_id);
	mapping.has_functions = true;
	Pprof__Profile part = PPROF__PROFILE__INIT;
	part.n_mapping = 1;
	part.mapping = &list;
	write_part(pprof, &part);
	return id;
}

/* A row is one function and one location, with the same id. */
static void write_row(const struct pprof *pprof, const struct qp_row *row)
{
	Pprof__Function function = PPROF__FUNCTION__INIT, *functions = &function;
	function.id = row->index + 1;
	function.name = index_of(pprof, row->full_label);
	function.filename = index_of(pprof, row->function->file);
	function.start_line = row->function->line;
	Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
	line.function_id = function.id;
	line.line = function.start_line;
	Pprof__Location location = PPROF__LOCATION__INIT, *locations = &location;
	location.id = function.id;
	location.mapping_id = mapping_of(pprof, row->function->module);
	location.n_line = 1;
	location.line = &lines;
	Pprof__Profile part = PPROF__PROFILE__INIT;
	part.n_function = part.n_location = 1;
	part.function = &functions;
	part.location = &locations;
	write_part(pprof, &part);
}

static void write_sample(void *pprof, const struct qp_listed_stack *stack)
{
	uint64_t locations[QP_MAX_EXPORTED_DEPTH];
	for (uint32_t i = 0; i < stack->depth; i++)
		locations[i] = stack->frames[stack->depth - 1 - i]->index + 1;
	int64_t values[2 + QP_STATE_COUNT] = { (int64_t)stack->calls };
	for (int weight = QP_WEIGHT_WALL; weight < QP_STATE_COUNT; weight++)
		values[2 + weight] = (int64_t)qp_weigh(weight, &stack->self);
	Pprof__Sample sample = PPROF__SAMPLE__INIT, *list = &sample;
	sample.n_location_id = stack->depth;
	sample.location_id = locations;
	sample.n_value = G_N_ELEMENTS(values);
	sample.value = values;
	Pprof__Profile part = PPROF__PROFILE__INIT;
	part.n_sample = 1;
	part.sample = &list;
	write_part(pprof, &part);
}

static bool write_pprof(const struct qp_export_job *job, const struct qp_profile *profile,
			const GPtrArray *sums, GError **error)
{
	g_autoptr(GHashTable) strings =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) mappings = g_hash_table_new(g_int64_hash, g_int64_equal);
	struct pprof pprof = { gzdopen(dup(fileno(job->out)), "wb"), strings, mappings };
	write_header(&pprof, profile, job->weight);
	QP_FOR_EACH(const struct qp_row, row, profile->rows)
		write_row(&pprof, row);
	qp_listed_stacks_visit(job, profile, sums, write_sample, &pprof);
	bool is_whole = gzflush(pprof.out, Z_FINISH) == Z_OK;
	return (gzclose(pprof.out) == Z_OK && is_whole) ||
	       qp_fail(error, "cannot write the export: %s. Make room, or name another file",
		       g_strerror(errno));
}

const struct qp_export_format qp_pprof_format = {
	.name = "pprof",
	.is_binary = true,
	.takes_weight = true,
	.takes_min_duration = true,
	.observe = qp_stack_sums_observe,
	.destroy = qp_stack_sums_destroy,
	.write = write_pprof,
};
