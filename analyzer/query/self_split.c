#include "analyzer/query/self_split.h"
#include "common/containers.h"

static const struct qp_column columns[] = {
	{ "samples", "Samples", QP_COLUMN_COUNT, QP_ALWAYS },
	{ "self_ns", "Self", QP_COLUMN_DURATION, QP_ALWAYS },
	QP_STATE_COLUMNS,
	{ "name", "Function > unrecorded callee", QP_COLUMN_TEXT, QP_ALWAYS },
	{ 0 },
};

struct share {
	const struct qp_row *function, *callee;
	uint64_t samples;
	struct qp_times times;
};

static guint hash_share(gconstpointer key)
{
	const struct share *share = key;
	return g_direct_hash(share->function) * 31 + g_direct_hash(share->callee);
}

static gboolean is_same_share(gconstpointer left, gconstpointer right)
{
	const struct share *a = left, *b = right;
	return a->function == b->function && a->callee == b->callee;
}

/* `sums` has, for each of the profile's rows, the time of all its shares. */
static void add_part(GHashTable *shares, struct qp_times *sums, const struct qp_profile *profile,
		     const struct qp_self_part *part)
{
	struct share wanted = { .function = qp_profile_row_of(profile, part->function),
				.callee = part->callee ? qp_profile_row_of(profile, part->callee)
						       : NULL };
	if (!wanted.function || (part->callee && !wanted.callee) || !qp_times_wall(&part->times))
		return;
	struct share *share = qp_set_find_or_copy(shares, &wanted, sizeof(wanted));
	share->samples += part->samples;
	qp_times_add(&share->times, &part->times);
	qp_times_add(&sums[share->function->index], &part->times);
}

/* The self time is measured; samples only say what part of it each callee has. */
static void scale(struct share *share, const struct qp_times *sum)
{
	for (int state = 0; state < QP_STATE_COUNT; state++)
		if (sum->ns[state])
			share->times.ns[state] =
				(uint64_t)((unsigned __int128)share->times.ns[state] *
					   share->function->figures->self.ns[state] /
					   sum->ns[state]);
}

static void add_row(struct qp_table *table, const struct share *share)
{
	g_autofree char *name =
		g_strdup_printf("%s > %s", share->function->label,
				share->callee ? share->callee->label : "(its own code)");
	qp_table_add_row(table, share);
	qp_table_add_number(table, (int64_t)share->samples);
	qp_table_add_number(table, (int64_t)qp_times_wall(&share->times));
	qp_table_add_states(table, &share->times);
	qp_table_add_text(table, name);
}

static void write_json(struct qp_json_writer *json, const struct qp_table *table)
{
	qp_json_begin_list(json, "self_split");
	for (size_t i = 0; i < qp_table_length(table); i++) {
		const struct share *share = qp_table_subject(table, i);
		qp_json_write_element(
			json, json_pack("{so so so so}", "function",
					qp_json_text(share->function->function->name), "callee",
					qp_json_text(share->callee ? share->callee->function->name
								   : NULL),
					"samples", qp_json_count(share->samples), "self",
					qp_json_times(&share->times)));
	}
}

void qp_self_split_print(const struct qp_output *output)
{
	const struct qp_profile *profile = output->profile;
	g_autoptr(GHashTable) shares =
		g_hash_table_new_full(hash_share, is_same_share, g_free, NULL);
	g_autofree struct qp_times *sums = g_new0(struct qp_times, profile->rows->len);
	QP_FOR_EACH(const struct qp_model, model, profile->models) {
		g_autoptr(GList) parts = qp_model_self_parts(model);
		for (const GList *part = parts; part; part = part->next)
			add_part(shares, sums, profile, part->data);
	}
	g_autoptr(GList) all = g_hash_table_get_keys(shares);
	if (!all)
		return;
	g_autoptr(qp_table) table = qp_table_create(columns);
	for (const GList *item = all; item; item = item->next) {
		struct share *share = item->data;
		scale(share, &sums[share->function->index]);
		add_row(table, share);
	}
	qp_table_sort(table, "name");
	qp_table_sort(table, "self");
	if (output->json) {
		write_json(output->json, table);
		return;
	}
	qp_print_next_paragraph(output->file, "Self time, as samples split it (estimates):");
	qp_table_print(table, output->format, output->limit, output->file);
}
