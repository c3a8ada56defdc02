/* qprof-record: the commands that run on the profiled machine, with no need of the analyzer. */
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "common/error.h"
#include "runtime/recorder/commands/commands.h"

static const struct {
	const char *name;
	int (*run)(char **argv);
	const char *summary;
} commands[] = {
	{ "record", qp_command_record, "run a program and record it" },
	{ "attach", qp_command_attach, "record a running process" },
	{ "ps", qp_command_ps, "list the processes that can be profiled" },
	{ "doctor", qp_command_doctor, "show which scheduler sources work here" },
	{ "recipe", qp_command_recipe, "print the commands for an LTTng session of your own" },
};

static void print_usage(FILE *stream)
{
	fputs("Usage: qprof-record COMMAND [OPTION...]\n\n", stream);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].summary);
	fputs("\nEach command takes --help.\n", stream);
}

/* Keeps our descriptors off a standard stream that is closed. The program finds it closed too. */
static void reserve_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDWR | O_CLOEXEC);
}

int main(int argc, char **argv)
{
	reserve_standard_streams();
	(void)setlocale(LC_CTYPE, "");
	const char *name = argc > 1 ? argv[1] : "";
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (!g_str_equal(name, commands[i].name))
			continue;
		g_autofree char *full_name = g_strconcat("qprof ", name, NULL);
		g_set_prgname(full_name);
		return commands[i].run(argv + 1);
	}
	if (g_str_equal(name, "--version")) {
		puts("qprof-record " QPROF_VERSION);
		return 0;
	}
	bool asked = g_str_equal(name, "--help") || g_str_equal(name, "-h");
	if (!asked && *name)
		qp_inform("there is no command '%s'.", name);
	print_usage(asked ? stdout : stderr);
	return asked ? 0 : QP_ERROR_USAGE;
}
