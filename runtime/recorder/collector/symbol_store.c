#include "runtime/recorder/collector/symbol_store.h"

#include "common/loops.h"
#include "runtime/recorder/collector/mapped_files.h"
#include "runtime/recorder/pattern_details.h"
#include "tracepoints/elf/symbol_table.h"

/* A gap between two symbols that is no longer than this is padding, and hides no function. */
#define MAX_PADDING 16

struct entry {
	uint64_t key;
	char *path;
	bool is_instrumented;
	struct qp_elf_names names; /* a symbol's `emitted_era` is set once it was called */
};

struct qp_symbol_store {
	GPtrArray *entries; /* the instrumented ones first */
	GHashTable *by_key;
};

static void destroy_entry(void *data)
{
	struct entry *entry = data;
	qp_elf_names_deinit(&entry->names, &qp_heap);
	g_free(entry->path);
	g_free(entry);
}

struct qp_symbol_store *qp_symbol_store_create(void)
{
	struct qp_symbol_store *store = g_new(struct qp_symbol_store, 1);
	store->entries = g_ptr_array_new_with_free_func(destroy_entry);
	store->by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
	return store;
}

void qp_symbol_store_destroy(struct qp_symbol_store *store)
{
	g_hash_table_unref(store->by_key);
	g_ptr_array_unref(store->entries);
	g_free(store);
}

bool qp_symbol_store_has(const struct qp_symbol_store *store, uint64_t key)
{
	return g_hash_table_contains(store->by_key, &key);
}

/* A call may bear the address of an inline function's copy in any binary, so all are read. */
static void add_binary(struct qp_binary *binary, const char *path, void *data)
{
	struct qp_symbol_store *store = data;
	uint64_t key = qp_binary_recorded_key(binary);
	if (qp_symbol_store_has(store, key))
		return;
	struct entry *entry = g_new(struct entry, 1);
	*entry = (struct entry){ key, g_strdup(path),
				 .is_instrumented =
					 qp_binary_has_sites(binary) ||
					 qp_binary_imports(binary, "__cyg_profile_func_enter") };
	struct qp_elf_file file = qp_binary_borrow_file(binary);
	qp_elf_names_init(&entry->names, &file);
	g_ptr_array_insert(store->entries, entry->is_instrumented ? 0 : -1, entry);
	g_hash_table_insert(store->by_key, &entry->key, entry);
}

bool qp_symbol_store_add_process(struct qp_symbol_store *store, pid_t pid)
{
	guint known = store->entries->len;
	qp_mapped_files_visit(pid, add_binary, store);
	return store->entries->len > known;
}

static struct qp_verdict apply(const struct entry *entry, const struct qp_binary_symbol *symbol,
			       struct qp_patterns patterns, struct qp_pattern_set *matched)
{
	struct qp_function_place place = { entry->key, entry->path, symbol ? symbol->offset : 0,
					   NULL };
	struct qp_pattern_input input = { NULL, symbol ? symbol->names : NULL, entry->path,
					  qp_pattern_details_match, &place };
	return qp_patterns_apply(patterns, input, matched);
}

const char *qp_symbol_store_name_call(struct qp_symbol_store *store, uint64_t key, uint64_t offset,
				      struct qp_patterns patterns, struct qp_pattern_set *matched)
{
	const struct entry *entry = g_hash_table_lookup(store->by_key, &key);
	if (!entry)
		return NULL;
	struct qp_binary_symbol *symbol = qp_elf_names_find(&entry->names, offset);
	apply(entry, symbol, patterns, matched);
	if (!symbol)
		return NULL;
	symbol->emitted_era = 1;
	return qp_recordable_names(symbol);
}

/* The first duration is 0, and so are those that are free. */
static bool encode(struct qp_verdicts *verdicts, struct qp_verdict verdict, uint8_t *code)
{
	uint8_t index = verdict.slow_ns || verdict.late_ns;
	while (index && index < QP_VERDICT_DURATIONS &&
	       (verdicts->slow_ns[index] || verdicts->late_ns[index]) &&
	       (verdicts->slow_ns[index] != verdict.slow_ns ||
		verdicts->late_ns[index] != verdict.late_ns))
		index++;
	if (index == QP_VERDICT_DURATIONS)
		return false;
	verdicts->slow_ns[index] = verdict.slow_ns;
	verdicts->late_ns[index] = verdict.late_ns;
	*code = index | (verdict.is_hidden ? QP_VERDICT_HIDDEN : 0) |
		(verdict.is_kept ? QP_VERDICT_KEPT : 0);
	return true;
}

static bool add_change(struct qp_verdicts *verdicts, struct qp_judged_binary *binary,
		       uint64_t offset, struct qp_verdict verdict)
{
	uint32_t index = binary->first + binary->count;
	uint8_t code;
	if (!encode(verdicts, verdict, &code))
		return false;
	if (binary->count && verdicts->codes[index - 1] == code)
		return true;
	if (index == QP_VERDICT_CHANGES || offset > UINT32_MAX)
		return false;
	verdicts->offsets[index] = (uint32_t)offset;
	verdicts->codes[index] = code;
	binary->count++;
	return true;
}

static struct qp_verdict judge(const struct entry *entry, const struct qp_binary_symbol *symbol,
			       struct qp_patterns patterns, struct qp_pattern_set *matched)
{
	struct qp_pattern_set selecting = { 0 };
	struct qp_verdict verdict = apply(entry, symbol, patterns, &selecting);
	if (verdict.is_hidden || (symbol && symbol->emitted_era))
		qp_pattern_set_merge(matched, &selecting);
	return verdict;
}

static bool judge_binary(const struct entry *entry, struct qp_patterns patterns,
			 struct qp_verdicts *verdicts, struct qp_pattern_set *matched)
{
	/* Hooks that have the names, but take these verdicts, do not tell what was called. */
	bool counts_all = qp_patterns_have_details(patterns);
	struct qp_judged_binary binary = { entry->key, verdicts->change_count, 0 };
	struct qp_verdict nameless = judge(entry, NULL, patterns, matched);
	bool fits = verdicts->binary_count < QP_VERDICT_BINARIES &&
		    add_change(verdicts, &binary, 0, nameless);
	const struct qp_function_table *functions = &entry->names.functions;
	for (size_t i = 0; fits && i < functions->count; i++) {
		const struct qp_binary_symbol *symbol = &functions->symbols[i];
		uint64_t end = symbol->offset + MAX(symbol->size, 1);
		fits = add_change(verdicts, &binary, symbol->offset,
				  counts_all ? apply(entry, symbol, patterns, matched)
					     : judge(entry, symbol, patterns, matched));
		if (fits && (i + 1 == functions->count || symbol[1].offset > end + MAX_PADDING))
			fits = add_change(verdicts, &binary, end, nameless);
	}
	if (fits) {
		verdicts->binaries[verdicts->binary_count++] = binary;
		verdicts->change_count += binary.count;
	}
	return fits;
}

bool qp_symbol_store_judge(const struct qp_symbol_store *store, struct qp_patterns patterns,
			   struct qp_verdicts *verdicts, struct qp_pattern_set *matched,
			   GError **error)
{
	if (qp_patterns_are_empty(patterns))
		return true;
	QP_FOR_EACH(const struct entry, entry, store->entries)
		if (!judge_binary(entry, patterns, verdicts, matched) && entry->is_instrumented)
			return qp_fail(error,
				       "the patterns pick too many scattered functions of %s for a "
				       "process that is attached to; pick fewer, or start it with "
				       "`qprof record`",
				       entry->path);
	return true;
}
