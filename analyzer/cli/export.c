/* qprof export: writes a recording in another tool's format. */
#include "analyzer/output/exports/export.h"

#include "analyzer/cli/command.h"
#include "analyzer/cli/options.h"

static bool run(char **argv, GError **error)
{
	g_autofree char *format = NULL;
	g_autofree char *output = NULL;
	g_autofree char *weight = NULL;
	g_autofree char *min_duration = NULL;
	g_autofree char *module = NULL;
	const GOptionEntry entries[] = {
		{ "format", 0, 0, G_OPTION_ARG_STRING, &format,
		  "perfetto, chrome, folded, pprof, callgrind or gmon", "FORMAT" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		  "The file to write; - is standard output", "FILE" },
		{ "weight", 0, 0, G_OPTION_ARG_STRING, &weight,
		  "wall (the default), running, ready or blocked", "TIME" },
		{ "min-duration", 0, 0, G_OPTION_ARG_STRING, &min_duration,
		  "Leave out what is shorter, as in 10us", "DURATION" },
		{ "module", 0, 0, G_OPTION_ARG_FILENAME, &module,
		  "The binary that gprof will be given, for gmon", "NAME" },
		{ 0 },
	};
	struct qp_reader_usage usage = {
		.summary = "Writes a trace in another tool's format.",
		.options = entries,
		.prints_no_table = true,
	};
	g_auto(qp_reader) reader = { 0 };
	if (!qp_reader_parse(&reader, &usage, argv, error) ||
	    !qp_reader_check_output(&reader, output, error))
		return false;
	struct qp_export_words words = { format, output, weight, min_duration, module };
	g_autoptr(qp_export) export = qp_export_create(&words, reader.symbolizer, error);
	g_auto(qp_pass) pass = { .prepare = qp_export_prepare, .data = export };
	return export && qp_reader_read(&reader, &pass, error) &&
	       qp_export_finish(export, pass.profile, error);
}

static const struct qp_command export_command = {
	"export", "Write a trace for Perfetto, flame graphs, pprof, KCachegrind or gprof", 45, run
};
QP_COMMAND(export_command);
