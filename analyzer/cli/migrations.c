/* qprof migrations: where and why threads changed their CPU. */
#include "analyzer/output/migrations.h"

#include "analyzer/cli/command.h"
#include "analyzer/cli/options.h"
#include "analyzer/output/remarks.h"
#include "analyzer/store/bystanders.h"

static bool run(char **argv, GError **error)
{
	gboolean all_threads = FALSE;
	const GOptionEntry options[] = { QP_ALL_THREADS_OPTION(&all_threads), { 0 } };
	struct qp_reader_usage usage = {
		.options = options,
		.summary = "Shows where threads changed their CPU, why, and what it cost.",
	};
	g_auto(qp_reader) reader = { 0 };
	if (!qp_reader_parse(&reader, &usage, argv, error))
		return false;
	g_autoptr(GPtrArray) hosts = qp_migrations_create();
	g_auto(qp_pass) pass = { .prepare = qp_migrations_prepare,
				 .data = hosts,
				 .parallel = true };
	if (!qp_reader_read(&reader, &pass, error))
		return false;
	unsigned bystanders = all_threads ? 0 : qp_profile_deselect_bystanders(pass.profile);
	if (!qp_migrations_finish(hosts, error))
		return false;
	qp_profile_warn(pass.profile);
	if (!qp_profile_check_not_empty(pass.profile, error))
		return false;
	struct qp_output output = { pass.profile, reader.format, stdout, .limit = reader.limit };
	qp_migrations_print(&output, hosts);
	if (reader.format == QP_FORMAT_TEXT)
		qp_print_bystanders(stdout, bystanders);
	return qp_output_finish(stdout, error);
}

static const struct qp_command migrations_command = {
	"migrations", "Show where threads changed their CPU, and why", 21, run
};
QP_COMMAND(migrations_command);
