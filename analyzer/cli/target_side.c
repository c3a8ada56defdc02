/* The commands that run on the target. They are programs that need no analyzer. */
#include <errno.h>
#include <unistd.h>

#include "analyzer/cli/command.h"
#include "common/paths.h"

static bool become(const char *name, char **arguments, GError **error)
{
	g_autofree char *program = qp_path_in_bin(name);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add(builder, program);
	g_strv_builder_addv(builder, (const char **)arguments);
	g_auto(GStrv) command = g_strv_builder_end(builder);
	execv(program, command);
	return qp_fail(error, "cannot run %s: %s. Install qprof's target side too", program,
		       g_strerror(errno));
}

static bool run(char **argv, GError **error)
{
	return become("qprof-record", argv, error);
}

static bool compile(char **argv, GError **error)
{
	return become("qprof-cc", argv + 1, error);
}

static const struct qp_command cc = { "cc", "Compile and link a program that can be recorded", 9,
				      compile };
static const struct qp_command record = { "record", "Run a program and record it", 10, run };
static const struct qp_command attach = { "attach", "Record a process that already runs", 11, run };
static const struct qp_command ps = { "ps", "List the processes that can be attached to", 12, run };
static const struct qp_command doctor = { "doctor", "Say which scheduler sources work here", 19,
					  run };
static const struct qp_command recipe = { "recipe",
					  "Print the commands for an LTTng session of your own", 19,
					  run };
QP_COMMAND(cc);
QP_COMMAND(record);
QP_COMMAND(attach);
QP_COMMAND(ps);
QP_COMMAND(doctor);
QP_COMMAND(recipe);
