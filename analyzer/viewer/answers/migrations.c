/* Answers the page's request for the migrations of a selection: their sums, and each one. */
#include "analyzer/output/migrations.h"
#include "analyzer/output/labels.h"
#include "analyzer/output/migration_tables.h"
#include "analyzer/viewer/answers/answers.h"
#include "common/numbers.h"

#define MAX_LISTED 10000

/* Stacks refer to names by number, as most share them. */
struct stack_names {
	struct qp_symbolizer *symbolizer;
	json_t *names;
	GHashTable *numbers; /* by name, which it owns; each is 1 too high */
};

static json_t *number_of(const struct stack_names *known, const char *name)
{
	size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(known->numbers, name));
	if (!number) {
		json_array_append_new(known->names, qp_json_text(name));
		number = json_array_size(known->names);
		g_hash_table_insert(known->numbers, g_strdup(name), GSIZE_TO_POINTER(number));
	}
	return qp_json_count(number - 1);
}

static json_t *describe_stack(const struct stack_names *known, const struct qp_stack *stack)
{
	json_t *numbers = json_array();
	const struct qp_stack *calls[QP_SHOWN_CALLS];
	for (guint i = 0, count = qp_stack_shown_calls(stack, calls); i < count; i++) {
		g_autofree char *more = calls[i] ? NULL : qp_calls_left_out_text(stack);
		const char *name =
			calls[i] ? qp_symbolizer_label(known->symbolizer, calls[i]->function)
				 : more;
		json_array_append_new(numbers, number_of(known, name));
	}
	return numbers;
}

static json_t *describe_migration(const struct qp_index *index, const struct stack_names *known,
				  const struct qp_listed_migration *entry)
{
	const struct qp_migration *migration = &entry->migration;
	return json_pack("{so so si so si si so ss so}", "time_ns",
			 qp_json_count(qp_index_relative(index, migration->time_ns)), "host",
			 qp_json_text(*entry->host), "tid", migration->thread->tid, "thread",
			 qp_json_text(migration->thread->name), "from_cpu", migration->from_cpu,
			 "to_cpu", migration->to_cpu, "ready_ns",
			 qp_json_count(migration->ready_ns), "cause",
			 qp_migration_cause_name(migration->cause), "stack",
			 describe_stack(known, migration->stack));
}

/* Those with a stack are the recorded program's. */
static int compare_interest(gconstpointer left, gconstpointer right)
{
	const struct qp_migration *a = &(*(struct qp_listed_migration *const *)left)->migration;
	const struct qp_migration *b = &(*(struct qp_listed_migration *const *)right)->migration;
	if (!a->stack != !b->stack)
		return a->stack ? -1 : 1;
	return qp_larger_first(a->ready_ns, b->ready_ns);
}

char *qp_answer_migrations(const struct qp_index *index, const struct qp_profile *profile,
			   const GPtrArray *hosts)
{
	g_autoptr(GPtrArray) migrations = qp_migrations_in_order(hosts);
	guint listed = MIN(migrations->len, MAX_LISTED);
	if (listed < migrations->len)
		g_ptr_array_sort(migrations, compare_interest);
	g_autoptr(GHashTable) numbers =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const struct stack_names known = { profile->symbolizer, json_array(), numbers };
	struct qp_answer answer;
	qp_answer_begin(&answer);
	qp_json_begin_list(&answer.json, "migrations");
	for (guint i = 0; i < listed; i++)
		qp_json_write_element(&answer.json,
				      describe_migration(index, &known, migrations->pdata[i]));
	qp_json_write(&answer.json, "names", known.names);
	qp_json_write(&answer.json, "migrations_left_out", qp_json_count(migrations->len - listed));
	qp_migrations_write_summary(&answer.json, profile, hosts);
	return qp_answer_end(&answer);
}
