/* The commands that run on the target. They are qprof-record's, which needs no analyzer. */
#include <errno.h>
#include <unistd.h>

#include "analyzer/cli/command.h"
#include "common/paths.h"

static bool run(int argc G_GNUC_UNUSED, char **argv, GError **error)
{
	g_autofree char *recorder = qp_path_in_bin("qprof-record");
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add(builder, recorder);
	g_strv_builder_addv(builder, (const char **)argv);
	g_auto(GStrv) command = g_strv_builder_end(builder);
	execv(recorder, command);
	return qp_fail(error, "cannot run %s: %s. Install qprof's target side too", recorder,
		       g_strerror(errno));
}

static const struct qp_command record = { "record", "Run a program and record it", 10, run };
static const struct qp_command attach = { "attach", "Record a process that already runs", 11, run };
static const struct qp_command ps = { "ps", "List the processes that can be attached to", 12, run };
static const struct qp_command doctor = { "doctor", "Say which scheduler sources work here", 19,
					  run };
QP_COMMAND(record);
QP_COMMAND(attach);
QP_COMMAND(ps);
QP_COMMAND(doctor);
