/* Finds the command that the first argument names, runs it, and reports its error. */
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/cli/command.h"
#include "analyzer/output/printing.h"
#include "common/files.h"
#include "common/help.h"

#define LAST_ORDER 99

QP_DECLARE_REGISTRY(qp_commands);

static void print_help(FILE *out)
{
	g_autoptr(GString) text = g_string_new(
		"Usage: qprof COMMAND [OPTION...]\n\n"
		"Says for every call how long it ran, was ready or was blocked, and who made it "
		"wait.\n\n");
	for (int order = 0; order <= LAST_ORDER; order++)
		QP_FOR_EACH_REGISTERED(struct qp_command, command, qp_commands)
			if (command->order == order)
				g_string_append_printf(text, "  %-10s  %s\n", command->name,
						       command->summary);
	g_string_append(text, "\nTo begin: qprof cc gcc -O2 app.c && qprof record ./a.out && qprof "
			      "report\n"
			      "'qprof COMMAND --help' and 'man qprof-COMMAND' say more.\n");
	qp_print_help(out, text->str);
}

static bool run_command(char **argv, GError **error)
{
	QP_FOR_EACH_REGISTERED(struct qp_command, command, qp_commands) {
		if (strcmp(command->name, argv[0]) != 0)
			continue;
		g_autofree char *name = g_strconcat("qprof ", command->name, NULL);
		g_set_prgname(name);
		return command->run(argv, error);
	}
	return qp_fail_usage(error, "there is no command '%s': 'qprof --help' lists them", argv[0]);
}

/*
 * A file that got a closed stream's number would receive what is meant for that stream. These
 * stand-ins refuse writing, and a recorded program does not inherit them.
 */
static void reserve_closed_streams(void)
{
	int fd;
	do
		fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	qp_close(&fd);
}

static int finish_printing(void)
{
	g_autoptr(GError) error = NULL;
	return qp_output_finish(stdout, &error) ? 0 : qp_error_report(error);
}

int main(int argc, char **argv)
{
	reserve_closed_streams();
	/* For GLib's messages only: figures are written the same way everywhere. */
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc < 2) {
		print_help(stderr);
		return QP_ERROR_USAGE;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("qprof " QPROF_VERSION);
		return finish_printing();
	}
	if (g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, argv[1])) {
		if (argc == 2) {
			print_help(stdout);
			return finish_printing();
		}
		argv[1] = argv[2];
		argv[2] = (char *)"--help";
	}
	g_autoptr(GError) error = NULL;
	return run_command(argv + 1, &error) ? 0 : qp_error_report(error);
}
