/* qprof ps: prints the processes that can be attached to, as text, JSON or CSV. */
#include <jansson.h>

#include "common/csv.h"
#include "runtime/recorder/commands/commands.h"
#include "runtime/recorder/commands/listing.h"
#include "runtime/recorder/options.h"
#include "runtime/recorder/remote/remote.h"

static json_t *json_text(const char *bytes)
{
	g_autofree char *valid = g_utf8_make_valid(bytes, -1);
	return json_string(valid);
}

static void print_json(const GPtrArray *processes, FILE *stream)
{
	json_t *rows = json_array();
	QP_FOR_EACH(struct qp_listed_process, process, processes)
		json_array_append_new(rows,
				      json_pack("{s:i, s:o, s:o, s:o, s:s, s:b}", "pid",
						process->pid, "user", json_text(process->user),
						"name", json_text(process->name), "command",
						json_text(process->command), "state",
						qp_listing_state_name(process->hooks), "debugged",
						process->debugged));
	json_auto_t *whole = json_pack("{s:i, s:o}", "schema", 1, "processes", rows);
	json_dumpf(whole, stream, JSON_INDENT(1));
	fputc('\n', stream);
}

static void print_csv(const GPtrArray *processes, FILE *stream)
{
	fputs("pid,user,name,command,state,debugged\n", stream);
	QP_FOR_EACH(struct qp_listed_process, process, processes) {
		g_autofree char *user = qp_csv_field(process->user);
		g_autofree char *name = qp_csv_field(process->name);
		g_autofree char *command = qp_csv_field(process->command);
		fprintf(stream, "%d,%s,%s,%s,%s,%s\n", process->pid, user, name, command,
			qp_listing_state_name(process->hooks),
			process->debugged ? "true" : "false");
	}
}

static void print_text(const GPtrArray *processes, FILE *stream)
{
	if (processes->len > 0)
		qp_listing_print(processes, stream);
	else
		qp_inform(
			"no process that you may profile has libqprof.so loaded. Link one with "
			"-lqprof; `qprof ps --all` lists the others, for `qprof attach --sample`.");
}

static const struct {
	const char *name;
	void (*print)(const GPtrArray *processes, FILE *stream);
} formats[] = { { "text", print_text }, { "json", print_json }, { "csv", print_csv } };

static int list(const char *format, bool all, const char *target)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		if (!g_str_equal(format, formats[i].name))
			continue;
		if (target)
			return qp_remote_query(target,
					       (const char *[]){ "ps", "--format", format,
								 all ? "--all" : NULL, NULL });
		g_autoptr(GPtrArray) processes = qp_listing_create(!all);
		formats[i].print(processes, stdout);
		return fflush(stdout) == 0 ? 0 : QP_ERROR_FAILED;
	}
	qp_inform("there is no format '%s'. Choose text, json or csv.", format);
	return QP_ERROR_USAGE;
}

int qp_command_ps(char **argv)
{
	g_autofree char *format = NULL, *target = NULL;
	gboolean all = false;
	const GOptionEntry entries[] = {
		{ "all", 'a', 0, G_OPTION_ARG_NONE, &all, "Those without libqprof.so too", NULL },
		{ "format", 0, 0, G_OPTION_ARG_FILENAME, &format, "text, json or csv", "FORMAT" },
		{ "target", 0, 0, G_OPTION_ARG_FILENAME, &target, "On another machine, by ssh",
		  "USER@HOST" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GError) error = NULL;
	if (!qp_options_parse_only(argv, "List the processes that can be profiled.", entries,
				   &error))
		return qp_error_report(error);
	return list(format ? format : "text", all, target);
}
