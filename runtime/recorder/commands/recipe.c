/* `recipe`: prints the commands for an LTTng session of the user's own, with all that qprof reads.
 */
#include <errno.h>
#include <stdio.h>

#include "common/text.h"
#include "runtime/recorder/commands/commands.h"
#include "runtime/recorder/lttng/kernel.h"
#include "runtime/recorder/options.h"

#define DEFAULT_SESSION "mine"
#define KERNEL_CHANNEL "scheduler"
#define USER_CHANNEL "program"
#define BUFFERS "--subbuf-size=1M --num-subbuf=8"
#define ENABLE_USER_EVENT "lttng enable-event --userspace --channel=" USER_CHANNEL " '%s'"

static G_GNUC_PRINTF(1, 2) void print_command(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *command = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	qp_text_fold_command(stdout, command, qp_prose_width(stdout), 0);
}

static void print_comment(const char *text)
{
	g_auto(GStrv) words = g_strsplit(text, " ", -1);
	size_t width = qp_prose_width(stdout), used = 0;
	for (char **word = words; *word; word++) {
		if (word == words || used + 1 + strlen(*word) > width) {
			fputs(word == words ? "#" : "\n#", stdout);
			used = 1;
		}
		used += (size_t)printf(" %s", *word);
	}
	putchar('\n');
}

static void print_recipe(const char *session, const char *output, char **events)
{
	g_autofree char *name = g_shell_quote(session);
	g_autofree char *folder = output ? g_shell_quote(output) : NULL;
	print_command("lttng create %s%s%s || exit", name, folder ? " --output=" : "",
		      folder ? folder : "");
	putchar('\n');
	print_comment("Without the interrupts and timers, nobody can be blamed for a wake-up.");
	print_command("lttng enable-channel --kernel " BUFFERS " " KERNEL_CHANNEL);
	qp_kernel_print_commands(KERNEL_CHANNEL);
	putchar('\n');
	print_command("lttng enable-channel --userspace " BUFFERS " " USER_CHANNEL);
	print_command("lttng add-context --userspace --channel=" USER_CHANNEL
		      " -t vpid -t vtid -t pid_ns -t procname");
	print_command(ENABLE_USER_EVENT, "qprof:*");
	for (; events && *events; events++)
		print_command(ENABLE_USER_EVENT, *events);
	puts("\nlttng start");
	print_comment("Run the program, with QPROF_KERNEL_TRACE=1 if it is instrumented.");
	print_comment("Then: lttng destroy");
}

int qp_command_recipe(char **argv)
{
	g_autofree char *session = NULL, *output = NULL;
	g_auto(GStrv) events = NULL;
	const GOptionEntry entries[] = {
		{ "session", 0, 0, G_OPTION_ARG_FILENAME, &session,
		  "The session's name (" DEFAULT_SESSION ")", "NAME" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Where it writes its trace",
		  "DIR" },
		{ "event", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &events,
		  "Record the program's own LTTng events too", "PATTERN" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GError) error = NULL;
	if (!qp_options_parse_only(argv, "Print the commands for an LTTng session of your own.",
				   entries, &error) ||
	    !qp_options_check_events(events, &error))
		return qp_error_report(error);
	print_recipe(session ? session : DEFAULT_SESSION, output, events);
	if (fflush(stdout) == 0)
		return 0;
	qp_fail(&error, "cannot write the commands: %s", g_strerror(errno));
	return qp_error_report(error);
}
