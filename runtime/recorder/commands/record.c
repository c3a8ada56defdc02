/* `record` and `attach`, which differ only in where the process comes from. */
#include "runtime/recorder/commands/attach_target.h"
#include "runtime/recorder/commands/commands.h"
#include "runtime/recorder/recording/run.h"
#include "runtime/recorder/remote/remote.h"

static int run_here(const struct qp_options *options, struct qp_control_channel *control)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GArray) named = g_array_new(false, false, sizeof(pid_t));
	pid_t first = 0;
	if (options->verb == QP_VERB_ATTACH &&
	    !qp_attach_targets_find(options, control->is_terminal, named, &first, &error))
		return qp_control_channel_report(control, error);
	return qp_recording_run(options, control, named, first);
}

static int run(enum qp_verb verb, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_auto(qp_options) options = { 0 };
	if (!qp_options_parse(&options, verb, argv, &error))
		return qp_error_report(error);
	struct qp_control_channel control;
	int status = !qp_control_channel_open(&control, &options, &error) ? qp_error_report(error)
		     : options.target ? qp_remote_record(&options, &control)
				      : run_here(&options, &control);
	qp_control_channel_close(&control);
	return status;
}

int qp_command_record(char **argv)
{
	return run(QP_VERB_RECORD, argv);
}

int qp_command_attach(char **argv)
{
	return run(QP_VERB_ATTACH, argv);
}
