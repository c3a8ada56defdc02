#include "analyzer/cli/options.h"

#include <sys/stat.h>

#include "analyzer/input/span_rule.h"
#include "analyzer/output/exports/output.h"
#include "analyzer/output/name_column.h"
#include "analyzer/output/view.h"
#include "analyzer/store/selection.h"
#include "common/duration.h"
#include "common/help.h"
#include "common/paths.h"

struct words {
	char *format, *begin, *end;
	char **pids, **tids;
	int limit;
	gboolean full_names;
};

static void clear_words(struct words *words)
{
	g_free(words->format);
	g_free(words->begin);
	g_free(words->end);
	g_strfreev(words->pids);
	g_strfreev(words->tids);
}

static bool parse_words(struct words *words, struct qp_reader *reader,
			const struct qp_reader_usage *usage, char **argv, GError **error)
{
	const GOptionEntry table_options[] = {
		{ "format", 0, 0, G_OPTION_ARG_STRING, &words->format,
		  "text (the default), json or csv", "FORMAT" },
		{ "limit", 'n', 0, G_OPTION_ARG_INT, &words->limit,
		  "Rows of a text table (default " G_STRINGIFY(QP_DEFAULT_LIMIT) "; 0: all)", "N" },
		{ 0 },
	};
	const GOptionEntry shared_options[] = {
		{ "pid", 0, 0, G_OPTION_ARG_STRING_ARRAY, &words->pids, "Only these processes",
		  "PID,..." },
		{ "tid", 0, 0, G_OPTION_ARG_STRING_ARRAY, &words->tids, "Only these threads",
		  "TID,..." },
		{ "begin", 0, 0, G_OPTION_ARG_STRING, &words->begin,
		  "From this time: 1.5s into the trace, or a time_ns", "TIME" },
		{ "end", 0, 0, G_OPTION_ARG_STRING, &words->end, "Up to this time", "TIME" },
		{ "span", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &reader->selection.spans,
		  "Make a call of each pair of these events", QP_SPAN_FORM },
		{ "full-names", 0, 0, G_OPTION_ARG_NONE, &words->full_names, "Show C++ names whole",
		  NULL },
		{ "sysroot", 0, 0, G_OPTION_ARG_FILENAME, &reader->sysroot,
		  "Look for the target's binaries below DIR", "DIR" },
		{ "symbols", 0, 0, G_OPTION_ARG_FILENAME, &reader->symbols,
		  "Take the program's names from an nm listing", "NM_LISTING" },
		{ "program", 0, 0, G_OPTION_ARG_FILENAME, &reader->program,
		  "The program that wrote a gmon file", "FILE" },
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &reader->paths, NULL,
		  usage->arguments ? usage->arguments : "[TRACE...]" },
		{ 0 },
	};
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_option_context_set_summary(context, usage->summary);
	if (usage->options)
		g_option_context_add_main_entries(context, usage->options, NULL);
	if (!usage->prints_no_table)
		g_option_context_add_main_entries(context, table_options, NULL);
	g_option_context_add_main_entries(context, shared_options, NULL);
	g_auto(GStrv) left = g_strdupv(argv);
	return qp_parse_options(context, &left, error);
}

static bool add_ids(const GArray **ids, const char *option, char **lists, GError **error)
{
	for (; lists && *lists; lists++)
		if (!qp_selection_add_ids(ids, option, *lists, error))
			return false;
	return true;
}

static bool interpret(struct qp_reader *reader, const struct words *words, GError **error)
{
	if (words->limit < 0)
		return qp_fail_usage(error, "--limit takes a number of rows, or 0 for all");
	reader->limit = (size_t)words->limit;
	if (!reader->paths)
		reader->paths = g_strdupv((char *[]){ (char *)QP_DEFAULT_TRACE, NULL });
	if (!qp_format_parse(words->format, &reader->format, error) ||
	    !add_ids(&reader->selection.pids, "--pid", words->pids, error) ||
	    !add_ids(&reader->selection.tids, "--tid", words->tids, error) ||
	    !qp_selection_set_range(&reader->selection, words->begin, words->end, error))
		return false;
	reader->symbolizer = qp_symbolizer_create(reader->sysroot, reader->symbols, error);
	if (reader->symbolizer && words->full_names) {
		qp_symbolizer_use_full_names(reader->symbolizer);
		qp_tables_wrap_names();
	}
	return reader->symbolizer;
}

bool qp_reader_parse(struct qp_reader *reader, const struct qp_reader_usage *usage, char **argv,
		     GError **error)
{
	struct words words = { .limit = QP_DEFAULT_LIMIT };
	bool parsed =
		parse_words(&words, reader, usage, argv, error) && interpret(reader, &words, error);
	clear_words(&words);
	return parsed;
}

bool qp_reader_check_output(const struct qp_reader *reader, const char *path, GError **error)
{
	struct stat written, read;
	if (!path)
		return true;
	if (stat(path, &written) != 0)
		return qp_output_file_check(path, error);
	for (char **trace = reader->paths; *trace; trace++)
		if (stat(*trace, &read) == 0 && read.st_dev == written.st_dev &&
		    read.st_ino == written.st_ino)
			return qp_fail(error, "%s is the trace itself: name another file", path);
	return qp_output_file_check(path, error);
}

bool qp_option_length(const char *option, const char *text, uint64_t *ns, GError **error)
{
	return !text || (qp_duration_parse(text, ns, error) &&
			 (*ns || qp_fail_usage(error, "%s must be longer than 0", option)));
}
