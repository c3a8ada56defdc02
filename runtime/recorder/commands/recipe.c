/* `recipe`: prints the commands for an LTTng session of the user's own, with all that qprof reads.
 */
#include <errno.h>
#include <stdio.h>

#include "runtime/recorder/commands/commands.h"
#include "runtime/recorder/lttng/kernel.h"
#include "runtime/recorder/options.h"

#define DEFAULT_SESSION "mine"
#define KERNEL_CHANNEL "scheduler"
#define USER_CHANNEL "program"

static void print_recipe(const char *session, const char *output, char **events)
{
	g_autofree char *name = g_shell_quote(session);
	g_autofree char *folder = output ? g_shell_quote(output) : NULL;
	printf("lttng create %s%s%s || exit\n", name, folder ? " --output=" : "",
	       folder ? folder : "");
	puts("\n# Without the interrupts and timers, nobody can be blamed for a wake-up.\n"
	     "lttng enable-channel --kernel --subbuf-size=1M --num-subbuf=8 " KERNEL_CHANNEL);
	qp_kernel_print_commands(KERNEL_CHANNEL);
	puts("\nlttng enable-channel --userspace --subbuf-size=1M --num-subbuf=8 " USER_CHANNEL "\n"
	     "lttng add-context --userspace --channel=" USER_CHANNEL
	     " -t vpid -t vtid -t pid_ns -t procname\n"
	     "lttng enable-event --userspace --channel=" USER_CHANNEL " 'qprof:*'");
	for (; events && *events; events++)
		printf("lttng enable-event --userspace --channel=" USER_CHANNEL " '%s'\n", *events);
	puts("\nlttng start\n"
	     "# Run the program, with QPROF_KERNEL_TRACE=1 if it is instrumented.\n"
	     "# Then: lttng destroy");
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
