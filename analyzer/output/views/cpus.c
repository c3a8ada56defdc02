/* The view of who had each CPU. A CPU's parts add up to the length of the range. */
#include "analyzer/model/observer.h"
#include "analyzer/output/labels.h"
#include "analyzer/output/view.h"
#include "common/containers.h"
#include "common/numbers.h"

struct cpu {
	GHashTable *threads, *interrupts; /* a thread, or an interned text, to its struct use */
	uint64_t thread_ns, idle_ns, interrupt_ns;
	uint64_t taken_ns; /* by interrupts, from the present occupant */
};

struct use {
	const struct qp_thread *thread; /* or NULL */
	const char *kind, *name;
	uint64_t ns, count;
};

struct host {
	struct qp_model *model;
	GArray *cpus;
};

static void add_use(GHashTable **uses, const void *key, struct use like, uint64_t ns)
{
	if (!*uses)
		*uses = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct use *use = g_hash_table_lookup(*uses, key);
	if (!use) {
		use = g_memdup2(&like, sizeof(like));
		g_hash_table_insert(*uses, (gpointer)key, use);
	}
	use->ns += ns;
	use->count++;
}

static void on_cpu_span(void *data, const struct qp_cpu_span *span)
{
	struct cpu *cpu = qp_sparse_at(((struct host *)data)->cpus, (guint)span->cpu);
	uint64_t ns = span->end_ns - span->begin_ns;
	ns -= MIN(ns, cpu->taken_ns);
	cpu->taken_ns = 0;
	if (!span->thread) {
		cpu->idle_ns += ns;
		return;
	}
	cpu->thread_ns += ns;
	struct use like = { .thread = span->thread, .kind = "thread", .name = span->thread->name };
	if (!span->thread->selected)
		like = (struct use){ .kind = "others", .name = "threads that are not selected" };
	add_use(&cpu->threads, like.thread, like, ns);
}

static void on_interrupt(void *data, const struct qp_interrupt *interrupt)
{
	if (interrupt->nested)
		return;
	struct cpu *cpu = qp_sparse_at(((struct host *)data)->cpus, (guint)interrupt->cpu);
	uint64_t ns = interrupt->end_ns - interrupt->begin_ns;
	const char *text =
		qp_interrupt_label(interrupt->context, interrupt->number, interrupt->name);
	cpu->interrupt_ns += ns;
	if (interrupt->interrupted || interrupt->while_idle)
		cpu->taken_ns += ns;
	add_use(&cpu->interrupts, text,
		(struct use){ .kind = "interrupt", .name = text ? text : "irq" }, ns);
}

static void clear_cpu(gpointer data)
{
	struct cpu *cpu = data;
	g_clear_pointer(&cpu->threads, g_hash_table_destroy);
	g_clear_pointer(&cpu->interrupts, g_hash_table_destroy);
}

static void *observe(struct qp_model *model)
{
	static const struct qp_observer observer = { .on_cpu_span = on_cpu_span,
						     .on_interrupt = on_interrupt };
	struct host *host = g_new(struct host, 1);
	*host = (struct host){ model, qp_sparse_create(sizeof(struct cpu), clear_cpu) };
	qp_model_observe(model, &observer, host);
	return host;
}

static void destroy(void *state)
{
	g_array_unref(((struct host *)state)->cpus);
	g_free(state);
}

/* One CPU of one host, with its whole time accounted. */
struct shown_cpu {
	const char *host;
	guint number;
	const struct cpu *cpu;
	uint64_t wall_ns, unknown_ns;
};

static GArray *list_cpus(const GPtrArray *hosts)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct shown_cpu));
	QP_FOR_EACH(const struct host, host, hosts) {
		const struct qp_facts *facts = qp_model_facts(host->model);
		g_array_set_size(host->cpus, MAX(host->cpus->len, facts->cpu_count));
		for (guint number = 0; number < host->cpus->len; number++) {
			const struct cpu *cpu = qp_sparse_at(host->cpus, number);
			uint64_t known_ns = cpu->thread_ns + cpu->idle_ns + cpu->interrupt_ns;
			uint64_t wall_ns = MAX(facts->end_ns - facts->begin_ns, known_ns);
			struct shown_cpu shown = { facts->host, number, cpu, wall_ns,
						   wall_ns - known_ns };
			g_array_append_val(list, shown);
		}
	}
	return list;
}

static int compare_uses(gconstpointer left, gconstpointer right)
{
	const struct use *a = left;
	const struct use *b = right;
	return a->ns != b->ns ? qp_larger_first(a->ns, b->ns) : g_strcmp0(a->name, b->name);
}

static void append_uses(GArray *uses, GHashTable *more)
{
	g_autoptr(GList) values = more ? g_hash_table_get_values(more) : NULL;
	for (const GList *at = values; at; at = at->next)
		g_array_append_vals(uses, at->data, 1);
}

/* Longest first. They add up to the wall time. */
static GArray *uses_of(const struct shown_cpu *shown)
{
	GArray *uses = g_array_new(FALSE, FALSE, sizeof(struct use));
	const struct use rest[] = {
		{ .kind = "idle", .name = "idle", .ns = shown->cpu->idle_ns },
		{ .kind = "unknown", .name = "unknown", .ns = shown->unknown_ns },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(rest); i++)
		if (rest[i].ns)
			g_array_append_val(uses, rest[i]);
	append_uses(uses, shown->cpu->threads);
	append_uses(uses, shown->cpu->interrupts);
	g_array_sort(uses, compare_uses);
	return uses;
}

static const struct qp_column use_columns[] = {
	{ "host", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "cpu", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "kind", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "ns", "Time", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "percent", "Share", QP_COLUMN_PERMILLE, QP_ALWAYS },
	{ "count", "Times", QP_COLUMN_COUNT, QP_ALWAYS },
	{ "pid", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "tid", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "name", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ NULL, "Used by", QP_COLUMN_TEXT, QP_ALWAYS },
	{ 0 },
};

static void add_unless_zero(struct qp_table *table, int64_t number)
{
	if (number)
		qp_table_add_number(table, number);
	else
		qp_table_add_blank(table);
}

static void add_uses(struct qp_table *table, const struct shown_cpu *shown)
{
	g_autoptr(GArray) uses = uses_of(shown);
	QP_FOR_EACH_VALUE(const struct use, use, uses) {
		const char *prefix = g_str_equal(use->kind, "interrupt") ? "interrupt: " : "";
		g_autofree char *text = use->thread ? qp_thread_text(use->thread)
						    : g_strdup_printf("[%s%s]", prefix, use->name);
		qp_table_add_row(table, NULL);
		qp_table_add_text(table, shown->host);
		qp_table_add_number(table, shown->number);
		qp_table_add_text(table, use->kind);
		qp_table_add_number(table, (int64_t)use->ns);
		qp_table_add_number(table, qp_permille(use->ns, shown->wall_ns));
		add_unless_zero(table, (int64_t)use->count);
		add_unless_zero(table, use->thread ? use->thread->pid : 0);
		add_unless_zero(table, use->thread ? use->thread->tid : 0);
		qp_table_add_text(table, use->name);
		qp_table_add_text(table, text);
	}
}

static json_t *cpu_json(const struct shown_cpu *shown)
{
	json_t *threads = json_array();
	json_t *interrupts = json_array();
	g_autoptr(GArray) uses = uses_of(shown);
	QP_FOR_EACH_VALUE(const struct use, use, uses) {
		if (!use->thread && !g_str_equal(use->kind, "interrupt"))
			continue;
		json_t *object =
			json_pack("{so so so}", "name", qp_json_text(use->name), "ns",
				  qp_json_count(use->ns), "count", qp_json_count(use->count));
		if (use->thread)
			json_object_update_new(object, json_pack("{si si}", "pid", use->thread->pid,
								 "tid", use->thread->tid));
		json_array_append_new(use->thread ? threads : interrupts, object);
	}
	const struct cpu *cpu = shown->cpu;
	return json_pack("{so si so so so so so so so}", "host", qp_json_text(shown->host), "cpu",
			 (int)shown->number, "total_ns", qp_json_count(shown->wall_ns), "thread_ns",
			 qp_json_count(cpu->thread_ns), "interrupt_ns",
			 qp_json_count(cpu->interrupt_ns), "idle_ns", qp_json_count(cpu->idle_ns),
			 "unknown_ns", qp_json_count(shown->unknown_ns), "threads", threads,
			 "interrupts", interrupts);
}

static char *cpu_text(const struct qp_output *output, const struct shown_cpu *shown)
{
	bool names_host = output->profile->models->len > 1 && shown->host;
	return g_strdup_printf("CPU %u%s%s", shown->number, names_host ? " of " : "",
			       names_host ? shown->host : "");
}

static void print_overview(const struct qp_output *output, const GArray *cpus)
{
	static const struct qp_column columns[] = {
		{ NULL, "Threads", QP_COLUMN_PERMILLE, QP_ALWAYS },
		{ NULL, "Interrupts", QP_COLUMN_PERMILLE, QP_ALWAYS },
		{ NULL, "Idle", QP_COLUMN_PERMILLE, QP_ALWAYS },
		{ NULL, "Unknown", QP_COLUMN_PERMILLE, QP_IF_ANY },
		{ NULL, "CPU", QP_COLUMN_TEXT, QP_ALWAYS },
		{ 0 },
	};
	g_autoptr(qp_table) table = qp_table_create(columns);
	QP_FOR_EACH_VALUE(const struct shown_cpu, shown, cpus) {
		const uint64_t parts[] = { shown->cpu->thread_ns, shown->cpu->interrupt_ns,
					   shown->cpu->idle_ns, shown->unknown_ns };
		g_autofree char *name = cpu_text(output, shown);
		qp_table_add_row(table, shown);
		for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
			qp_table_add_number(table, qp_permille(parts[i], shown->wall_ns));
		qp_table_add_text(table, name);
	}
	qp_table_print(table, QP_FORMAT_TEXT, 0, output->file);
}

static const char *what_is_missing(const struct qp_profile *profile)
{
	if (profile->scheduler < QP_SCHEDULER_PERF)
		return "This source sees only the program's own threads, so all other time is "
		       "unknown. The 'perf' and 'lttng' sources see the whole machine.";
	QP_FOR_EACH(struct qp_model, model, profile->models)
		if (!qp_model_facts(model)->has_interrupts)
			return "The trace has no interrupt events, so their time counts for "
			       "whatever they interrupted.";
	return NULL;
}

static void print_text(const struct qp_output *output, const GArray *cpus)
{
	print_overview(output, cpus);
	QP_FOR_EACH_VALUE(const struct shown_cpu, shown, cpus) {
		g_autoptr(qp_table) table = qp_table_create(use_columns);
		g_autofree char *name = cpu_text(output, shown);
		add_uses(table, shown);
		qp_print_next_paragraph(output->file, name);
		qp_table_print(table, QP_FORMAT_TEXT, output->limit, output->file);
	}
	qp_print_next_paragraph(output->file, what_is_missing(output->profile));
}

static void print(const struct qp_output *output, const GPtrArray *hosts)
{
	g_autoptr(GArray) cpus = list_cpus(hosts);
	if (output->format == QP_FORMAT_TEXT) {
		print_text(output, cpus);
	} else if (output->format == QP_FORMAT_JSON) {
		qp_json_begin_list(output->json, "cpus");
		QP_FOR_EACH_VALUE(const struct shown_cpu, shown, cpus)
			qp_json_write_element(output->json, cpu_json(shown));
	} else {
		g_autoptr(qp_table) table = qp_table_create(use_columns);
		QP_FOR_EACH_VALUE(const struct shown_cpu, shown, cpus)
			add_uses(table, shown);
		qp_table_print(table, QP_FORMAT_CSV, 0, output->file);
	}
}

static bool check(const struct qp_output *output, GError **error)
{
	QP_FOR_EACH(struct qp_model, model, output->profile->models)
		if (qp_model_facts(model)->scheduler >= QP_SCHEDULER_PERF_SWITCH)
			return true;
	return qp_fail(error, "the trace does not show who had each CPU: record with the 'perf' or "
			      "'lttng' source; 'qprof doctor' tells what they need");
}

static const struct qp_view cpus_view = {
	.name = "cpus",
	.help = "Each CPU's time, by thread, interrupt and idle",
	.observe = observe,
	.destroy = destroy,
	.check = check,
	.print = print,
};
QP_VIEW(cpus_view);
