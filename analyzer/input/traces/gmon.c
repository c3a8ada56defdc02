/* Reads a gmon file into a model of its own. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/input/traces/gmon_file.h"
#include "analyzer/input/traces/traces.h"
#include "analyzer/model/untimed_calls.h"
#include "common/loops.h"
#include "tracepoints/elf/binary.h"
#include "tracepoints/module_key.h"

struct reading {
	const struct qp_gmon_file *file;
	struct qp_symbolizer *symbolizer;
	struct qp_functions *functions;
	GHashTable *modules; /* from a number to its struct qp_gmon_module */
};

static bool recognizes(const char *path)
{
	char magic[sizeof(QP_GMON_MAGIC)] = "";
	FILE *file = fopen(path, "re");
	bool has_text = file && fgets(magic, sizeof(magic), file);
	if (file)
		fclose(file);
	return has_text && g_str_equal(magic, QP_GMON_MAGIC);
}

/* A name of the form PID.PROGRAM tells the program, and otherwise gprof's default holds. */
static char *guess_program(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *folder = g_path_get_dirname(path);
	size_t digits = strspn(name, "0123456789");
	const char *program = digits && name[digits] == '.' ? name + digits + 1 : "a.out";
	g_autofree char *parent = g_build_filename(folder, "..", NULL);
	const char *const places[] = { folder, parent, "." };
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *candidate = g_build_filename(places[i], program, NULL);
		if (g_file_test(candidate, G_FILE_TEST_IS_REGULAR))
			return g_steal_pointer(&candidate);
	}
	return g_find_program_in_path(program);
}

static struct qp_gmon_module *find_program(const struct qp_gmon_file *file)
{
	for (guint i = 0; i < file->modules->len; i++)
		if (g_array_index(file->modules, struct qp_gmon_module, i).number == 0)
			return &g_array_index(file->modules, struct qp_gmon_module, i);
	return NULL;
}

static bool adopt_program(struct qp_gmon_file *file, const char *path, GError **error)
{
	g_autoptr(qp_binary) binary = qp_binary_open(path, error);
	if (!binary)
		return false;
	const char *build_id = qp_binary_build_id(binary);
	char *absolute = g_canonicalize_filename(path, NULL);
	struct qp_gmon_module *noted = find_program(file);
	if (noted) {
		g_free(noted->path);
		noted->path = absolute;
		return !*noted->build_id || !g_strcmp0(noted->build_id, build_id) ||
		       qp_fail(error, "%s is not the build that wrote it: name that one", path);
	}
	uint64_t key = build_id ? qp_binary_key(binary) : qp_module_key(absolute, strlen(absolute));
	g_array_append_val(file->modules,
			   ((struct qp_gmon_module){ 0, key, 0, g_strdup(build_id), absolute }));
	return true;
}

static bool choose_program(struct qp_gmon_file *file, const char *path, const char *given,
			   GError **error)
{
	if (given)
		return adopt_program(file, given, error);
	const struct qp_gmon_module *noted = find_program(file);
	if (noted && g_file_test(noted->path, G_FILE_TEST_EXISTS))
		return true;
	g_autofree char *guess = guess_program(path);
	if (noted) {
		/* It may have been copied here along with the file. */
		g_autoptr(qp_binary) binary = guess ? qp_binary_open(guess, NULL) : NULL;
		return !binary || qp_binary_recorded_key(binary) != noted->key ||
		       adopt_program(file, guess, error);
	}
	if (!guess)
		return qp_fail(error, "it does not say which program wrote it: name that with "
				      "--program FILE");
	qp_inform("taking %s for the program of %s; --program names another", guess, path);
	return adopt_program(file, guess, error);
}

enum if_no_symbol {
	IS_ITSELF,
	IS_NOTHING,
	IS_ITS_BINARY,
};

static struct qp_function *function_at(const struct reading *reading, uint64_t address,
				       enum if_no_symbol otherwise)
{
	const struct qp_gmon_module *noted =
		g_hash_table_lookup(reading->modules, GSIZE_TO_POINTER(QP_GMON_MODULE(address)));
	uint64_t offset = QP_GMON_OFFSET(address);
	struct qp_module *module =
		noted ? qp_functions_module(reading->functions, noted->key) : NULL;
	if (module)
		qp_module_describe(module, noted->path, noted->build_id);
	if (!module ||
	    !qp_symbolizer_function_start(reading->symbolizer, module, offset, &offset)) {
		if (otherwise == IS_NOTHING)
			return NULL;
		if (otherwise == IS_ITS_BINARY)
			offset = 0;
	}
	if (module && !offset) {
		g_autofree char *base = g_path_get_basename(noted->path);
		g_autofree char *name = g_strdup_printf("[%s]", base);
		qp_module_record_name(module, 0, name);
	}
	return qp_functions_code(reading->functions, module, offset,
				 offset + (noted ? noted->bias : 0));
}

static uint64_t add_counts(const struct reading *reading, struct qp_model *model)
{
	const struct qp_gmon_file *file = reading->file;
	uint64_t sum_ns = 0;
	for (guint i = 0; i < file->counts->len; i++) {
		const struct qp_gmon_count *count =
			&g_array_index(file->counts, struct qp_gmon_count, i);
		struct qp_counted counted = {
			.process.pid = file->pid,
			.function = function_at(reading, count->to,
						count->samples ? IS_ITS_BINARY : IS_ITSELF),
			.calls = count->calls,
			.samples = count->samples,
		};
		if (count->calls && count->from != file->outside)
			counted.caller = function_at(reading, count->from, IS_NOTHING);
		counted.self.ns[file->state] = count->ns;
		sum_ns += count->ns;
		qp_model_add_counted(model, &counted);
	}
	return sum_ns;
}

static void add_model(const struct qp_gmon_file *file, const char *path,
		      struct qp_symbolizer *symbolizer, struct qp_input *input)
{
	struct qp_model *model = qp_input_add_model(input, "");
	g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < file->modules->len; i++) {
		struct qp_gmon_module *module =
			&g_array_index(file->modules, struct qp_gmon_module, i);
		g_hash_table_insert(modules, GSIZE_TO_POINTER(module->number), module);
	}
	struct reading reading = { file, symbolizer, qp_model_functions(model), modules };
	uint64_t sum_ns = add_counts(&reading, model);
	qp_model_advance(model, file->duration_ns ? file->duration_ns : sum_ns);
	struct qp_facts *facts = qp_model_facts(model);
	facts->command = g_intern_string(file->program ? file->program : path);
	facts->lost_events = file->lost;
	facts->damaged = file->is_cut;
	if (file->is_early)
		qp_model_note(
			model,
			"%s was written just before the program installed a seccomp filter or gave "
			"up its privileges, so all later calls and samples are missing.",
			path);
	if (file->is_cut)
		qp_model_note(model, "%s is damaged, so some calls and samples are missing.", path);
}

static bool read_file(const char *path, const struct qp_traces_request *request,
		      struct qp_input *input, GError **error)
{
	g_autofree char *bytes = NULL;
	gsize size;
	g_auto(qp_gmon_file) file = { 0 };
	if (!g_file_get_contents(path, &bytes, &size, error) ||
	    !qp_gmon_file_parse(&file, (const uint8_t *)bytes, size, error) ||
	    !choose_program(&file, path, request->program, error)) {
		g_prefix_error(error, "cannot read %s: ", path);
		return false;
	}
	add_model(&file, path, request->symbolizer, input);
	return true;
}

static const struct qp_file_kind gmon_kind = { recognizes, read_file };
QP_FILE_KIND(gmon_kind);
