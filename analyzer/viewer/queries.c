#include "analyzer/viewer/queries.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>

#include "analyzer/viewer/answers/answers.h"

#define MAX_RUNNING 8

static atomic_int running;

bool qp_queries_are_busy(void)
{
	return running > 0;
}

static void add_word(GStrvBuilder *words, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void add_word(GStrvBuilder *words, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *word = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_strv_builder_add(words, word);
}

static void add_time(GStrvBuilder *words, const char *option, uint64_t time_ns)
{
	if (time_ns)
		add_word(words, "%s=%" PRIu64, option, time_ns);
}

static void add_ids(GStrvBuilder *words, const char *option, const GArray *ids)
{
	for (guint i = 0; ids && i < ids->len; i++)
		add_word(words, "%s=%d", option, g_array_index(ids, int32_t, i));
}

static void add_selection(GStrvBuilder *words, const struct qp_query *query)
{
	const struct qp_selection *selection = &query->index->selection;
	uint64_t begin_ns = selection->begin.kind ? query->index->begin_ns : 0;
	uint64_t end_ns = selection->end.kind ? query->index->end_ns : 0;
	add_time(words, "--begin", query->begin_ns ? query->begin_ns : begin_ns);
	add_time(words, "--end", query->end_ns ? query->end_ns : end_ns);
	add_ids(words, "--pid", selection->pids);
	if (query->tid)
		add_word(words, "--tid=%d", query->tid);
	else
		add_ids(words, "--tid", selection->tids);
}

static GStrvBuilder *begin_command(const struct qp_query *query, const char *command)
{
	GStrvBuilder *words = g_strv_builder_new();
	g_strv_builder_add_many(words, "/proc/self/exe", command, NULL);
	if (query->reader->sysroot)
		add_word(words, "--sysroot=%s", query->reader->sysroot);
	if (query->reader->symbols)
		add_word(words, "--symbols=%s", query->reader->symbols);
	if (query->reader->program)
		add_word(words, "--program=%s", query->reader->program);
	return words;
}

static void end_with_parent(gpointer unused G_GNUC_UNUSED)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* The error is the last thing that it said. */
static const char *last_message(char *said)
{
	const char *prefix = "qprof: ";
	const char *last = g_strrstr(g_strchomp(said), prefix);
	return last ? last + strlen(prefix) : "qprof ended before it answered; it may lack memory";
}

/* `old_trace` may be NULL. */
static char *run(GStrvBuilder *words, const struct qp_query *query, const char *old_trace,
		 GError **error)
{
	if (!qp_index_check_current(query->index, error))
		return NULL;
	g_strv_builder_add_many(words, "--", old_trace, NULL);
	g_strv_builder_addv(words, (const char **)query->index->paths);
	g_auto(GStrv) command = g_strv_builder_end(words);
	g_autofree char *output = NULL;
	g_autofree char *said = NULL;
	int status = 0;
	bool ran = ++running <= MAX_RUNNING
			   ? g_spawn_sync(NULL, command, NULL, G_SPAWN_DEFAULT, end_with_parent,
					  NULL, &output, &said, &status, error)
			   : qp_fail(error, "too many questions at once: wait for the answers");
	running--;
	if (ran && status)
		ran = qp_fail(error, "%s", last_message(said));
	return ran ? g_steal_pointer(&output) : NULL;
}

char *qp_query_tables(const struct qp_query *query, const char *kind, GError **error)
{
	g_autoptr(GStrvBuilder) words = begin_command(query, "view");
	add_word(words, "--tables=%s", kind);
	add_selection(words, query);
	return run(words, query, NULL, error);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as our own output
static void make_times_relative(json_t *value, const struct qp_index *index)
{
	static const char *const times[] = { "begin_ns", "end_ns", "time_ns", NULL };
	size_t place;
	const char *key;
	json_t *member;
	json_array_foreach(value, place, member) make_times_relative(member, index);
	json_object_foreach(value, key, member)
	{
		if (json_is_integer(member) && g_strv_contains(times, key))
			json_integer_set(member, (json_int_t)qp_index_relative(
							 index, json_integer_value(member)));
		make_times_relative(member, index);
	}
}

char *qp_query_why(const struct qp_query *query, const char *function, uint64_t at_ns,
		   GError **error)
{
	g_autoptr(GStrvBuilder) words = begin_command(query, "why");
	add_word(words, "--format=json");
	add_word(words, "--function=%s", function);
	add_time(words, "--at", at_ns);
	if (query->host)
		add_word(words, "--host=%s", query->host);
	add_selection(words, query);
	g_autofree char *text = run(words, query, NULL, error);
	json_t *why = text ? json_loads(text, JSON_ALLOW_NUL, NULL) : NULL;
	if (text && !why)
		qp_fail(error, "'qprof why' gave no JSON");
	make_times_relative(why, query->index);
	return why ? qp_answer_text(why) : NULL;
}

char *qp_query_lines(const struct qp_query *query, const char *function, GError **error)
{
	g_autoptr(GStrvBuilder) words = begin_command(query, "report");
	add_word(words, "--format=json");
	add_word(words, "--annotate=%s", function);
	add_selection(words, query);
	return run(words, query, NULL, error);
}

char *qp_query_diff(const struct qp_query *query, const char *old_trace, GError **error)
{
	if (query->index->paths[1]) {
		qp_fail(error, "only one trace can be compared: view the folder that holds these");
		return NULL;
	}
	g_autoptr(GStrvBuilder) words = begin_command(query, "diff");
	add_word(words, "--format=json");
	return run(words, query, old_trace, error);
}
