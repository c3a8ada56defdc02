/* qprof doctor: tries each scheduler source, and says how to enable those that do not work. */
#include <stdio.h>
#include <unistd.h>

#include "common/paths.h"
#include "common/text.h"
#include "runtime/recorder/bpf/source.h"
#include "runtime/recorder/commands/commands.h"
#include "runtime/recorder/lttng/session_owner.h"
#include "runtime/recorder/options.h"
#include "runtime/recorder/remote/remote.h"

static void print_row(const char *name, const char *detail, const char *problem)
{
	unsigned width = qp_output_width(stdout);
	unsigned used = (unsigned)printf("  %-12s %-12s ", name, problem ? "unavailable" : "works");
	g_autofree char *text = qp_text_printable(detail);
	qp_text_fold(stdout, text, (struct qp_folding){ width, used, used });
	g_auto(GStrv) lines = g_strsplit(problem ? problem : "", "\n", -1);
	for (char **line = lines; *line; line++) {
		g_autofree char *printable = qp_text_printable(*line);
		used = (unsigned)printf("      ");
		qp_text_fold(stdout, printable, (struct qp_folding){ width, used, used });
	}
}

/* Only a real session shows whether the daemon and its kernel modules work. It writes nothing. */
static struct qp_owner_message try_session(bool kernel)
{
	g_autofree char *name = g_strdup_printf("qprof-%d-doctor", getpid());
	const struct qp_lttng_plan plan = {
		.session = name,
		.folder = g_get_tmp_dir(),
		.recorder = getpid(),
		.buffer_size = 1,
		.kernel = kernel,
		.flight_recorder = true,
	};
	g_autoptr(GError) error = NULL;
	struct qp_session_owner owner;
	struct qp_owner_message message = { .kind = QP_OWNER_FAILED };
	if (qp_session_owner_start(&owner, &plan, &error))
		message = qp_session_owner_read(&owner);
	else
		g_strlcpy(message.text, error->message, sizeof(message.text));
	qp_session_owner_join(&owner);
	return message;
}

static bool print_library(void)
{
	g_autofree char *path = qp_path_in_lib("libqprof.so");
	g_autofree char *versioned = qp_path_in_lib("libqprof.so.0");
	bool present = access(path, R_OK) == 0 || access(versioned, R_OK) == 0;
	print_row("libqprof.so", path, present ? NULL : "It is missing. Install qprof again.");
	return present;
}

static enum qp_scheduler_source print_sources(const struct qp_owner_message *session)
{
	enum qp_scheduler_source best = QP_SOURCE_NONE;
	for (enum qp_scheduler_source source = QP_SOURCE_LTTNG; source < QP_SOURCE_NONE; source++) {
		g_autoptr(GError) error = NULL;
		if (qp_scheduler_check(source, &error) && source == QP_SOURCE_LTTNG &&
		    !session->has_kernel)
			qp_fail(&error, "%s", session->text);
		if (!error && source == QP_SOURCE_BPF)
			qp_bpf_source_try(&error);
		print_row(qp_scheduler_source_name(source), qp_scheduler_gives(source),
			  error ? error->message : NULL);
		if (!error)
			best = MIN(best, source);
	}
	return best;
}

static int examine(void)
{
	struct qp_owner_message session = try_session(qp_scheduler_check(QP_SOURCE_LTTNG, NULL));
	bool has_session = session.kind == QP_OWNER_READY;
	puts("Recording");
	bool has_library = print_library();
	print_row("LTTng", "a session daemon, joined or started",
		  has_session ? NULL : session.text);
	puts("\nScheduler sources, best first");
	enum qp_scheduler_source best = print_sources(&session);
	if (!has_library || !has_session)
		return QP_ERROR_FAILED;
	printf("\nqprof record will use: %s\n", qp_scheduler_source_name(best));
	return 0;
}

int qp_command_doctor(char **argv)
{
	g_autofree char *target = NULL;
	const GOptionEntry entries[] = {
		{ "target", 0, 0, G_OPTION_ARG_FILENAME, &target, "On another machine, by ssh",
		  "USER@HOST" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GError) error = NULL;
	if (!qp_options_parse_only(
		    argv, "Show which scheduler sources work here, and how to enable the others.",
		    entries, &error))
		return qp_error_report(error);
	return target ? qp_remote_query(target, (const char *[]){ "doctor", NULL }) : examine();
}
