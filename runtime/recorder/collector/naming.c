#include "runtime/recorder/collector/naming.h"

#include "runtime/recorder/collector/symbol_store.h"

struct qp_naming {
	const struct qp_settings *settings;
	struct qp_emitter *emitter;
	struct qp_pattern_set *matched;
	struct qp_symbol_store *store;
	struct qp_verdicts *verdicts; /* NULL until there is a binary to judge */
	GHashTable *sought_keys;      /* so that a process is searched for each only once */
	bool has_warned_of_details;
};

struct qp_naming *qp_naming_create(const struct qp_settings *settings, struct qp_emitter *emitter,
				   struct qp_pattern_set *matched)
{
	struct qp_naming *naming = g_new(struct qp_naming, 1);
	*naming = (struct qp_naming){
		settings,
		emitter,
		matched,
		qp_symbol_store_create(),
		.sought_keys = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
	};
	return naming;
}

void qp_naming_destroy(struct qp_naming *naming)
{
	qp_symbol_store_destroy(naming->store);
	g_hash_table_unref(naming->sought_keys);
	g_free(naming->verdicts);
	g_free(naming);
}

static bool judge(struct qp_naming *naming, struct qp_patterns patterns, GError **error)
{
	g_autofree struct qp_verdicts *verdicts = g_new0(struct qp_verdicts, 1);
	if (!qp_symbol_store_judge(naming->store, patterns, verdicts, naming->matched, error))
		return false;
	g_free(naming->verdicts);
	naming->verdicts = g_steal_pointer(&verdicts);
	return true;
}

bool qp_naming_add_process(struct qp_naming *naming, pid_t pid, GError **error)
{
	qp_symbol_store_add_process(naming->store, pid);
	return judge(naming, qp_settings_patterns(naming->settings), error);
}

bool qp_naming_set_patterns(struct qp_naming *naming, struct qp_patterns patterns, GError **error)
{
	return !naming->verdicts || judge(naming, patterns, error);
}

bool qp_naming_give_verdicts(const struct qp_naming *naming, struct qp_traced_process *process)
{
	if (naming->verdicts)
		qp_control_set_verdicts(qp_traced_process_control(process), naming->verdicts);
	return naming->verdicts;
}

static bool is_new_key(struct qp_naming *naming, uint64_t key)
{
	return !qp_symbol_store_has(naming->store, key) &&
	       g_hash_table_add(naming->sought_keys, g_memdup2(&key, sizeof(key)));
}

/* A library that was loaded behind a seccomp filter, or without notice, is new to the recorder. */
static bool add_new_binaries(struct qp_naming *naming, struct qp_traced_process *process)
{
	pid_t pid = qp_traced_process_pid(process);
	if (!pid && naming->settings->flags & QP_RECORDING_DETAILED_PATTERNS &&
	    qp_traced_process_is_alive(process) && !naming->has_warned_of_details) {
		naming->has_warned_of_details = true;
		qp_warn("a process's binaries cannot be read from here, so in them the patterns' "
			"arguments and [FILE:LINE] are not compared; give mangled symbols instead");
	}
	if (!pid || !qp_symbol_store_add_process(naming->store, pid))
		return false;
	g_autoptr(GError) error = NULL;
	if (!judge(naming, qp_settings_patterns(naming->settings), &error))
		qp_warn("%s", error->message);
	return !error;
}

void qp_naming_prepare_to_hide(struct qp_naming *naming, struct qp_traced_process *process)
{
	if (*naming->settings->include || *naming->settings->exclude)
		add_new_binaries(naming, process);
}

bool qp_naming_hides(const struct qp_naming *naming, uint64_t key, uint64_t offset)
{
	struct qp_verdict verdict;
	return naming->verdicts && qp_verdicts_find(naming->verdicts, key, offset, &verdict) &&
	       verdict.is_hidden;
}

bool qp_naming_answer(struct qp_naming *naming, struct qp_traced_process *process,
		      bool lacks_binary)
{
	g_autoptr(GArray) unnamed = qp_emitter_take_unnamed(naming->emitter);
	guint count = unnamed ? unnamed->len : 0;
	for (guint i = 0; i < count; i++)
		lacks_binary |=
			is_new_key(naming, g_array_index(unnamed, struct qp_unnamed, i).key);
	bool has_changed = lacks_binary && add_new_binaries(naming, process);
	for (guint i = 0; i < count; i++) {
		struct qp_unnamed function = g_array_index(unnamed, struct qp_unnamed, i);
		const char *names = qp_symbol_store_name_call(
			naming->store, function.key, function.offset,
			qp_settings_patterns(naming->settings), naming->matched);
		if (names)
			qp_emitter_add_name(naming->emitter, function, names);
	}
	qp_emitter_emit_names(naming->emitter);
	return has_changed;
}
