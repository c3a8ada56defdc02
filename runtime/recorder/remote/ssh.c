#include "runtime/recorder/remote/ssh.h"

#include "common/paths.h"

/* A login by ssh often has a short PATH, so the folder that holds qprof here is tried last. */
#define SCRIPT                                                                                     \
	"PATH=$PATH:$1; shift; command -v \"$1\" >/dev/null || { echo \"qprof: $1 was not found "  \
	"on the target. Install it there, or set QPROF_TARGET_RECORDER to its path.\" >&2; exit "  \
	"1; }; "                                                                                   \
	"exec \"$@\""

static void append_quoted(GString *command, const char *word)
{
	g_autofree char *quoted = g_shell_quote(word);
	g_string_append_printf(command, " %s", quoted);
}

static char *remote_command(const char *const *arguments)
{
	const char *recorder = g_getenv("QPROF_TARGET_RECORDER");
	g_autofree char *folder = qp_path_in_bin(".");
	GString *command = g_string_new("exec sh -c");
	append_quoted(command, SCRIPT);
	append_quoted(command, "sh");
	append_quoted(command, folder);
	append_quoted(command, recorder && *recorder ? recorder : "qprof-record");
	for (const char *const *word = arguments; *word; word++)
		append_quoted(command, *word);
	return g_string_free(command, false);
}

GStrv qp_ssh_command(const char *target, char **options, const char *const *arguments,
		     GError **error)
{
	if (!g_regex_match_simple("^[\\w\\[][\\w.@:%/+\\[\\]-]*\\z", target, G_REGEX_RAW, 0)) {
		qp_fail_usage(error,
			      "'%s' is not a target. Write USER@HOST, or a Host of your ssh "
			      "configuration.",
			      target);
		return NULL;
	}
	const char *chosen = g_getenv("QPROF_SSH");
	g_auto(GStrv) ssh = NULL;
	if (!g_shell_parse_argv(chosen && *chosen ? chosen : "ssh", NULL, &ssh, error)) {
		g_prefix_error(error, "correct QPROF_SSH: ");
		return NULL;
	}
	g_autofree char *command = remote_command(arguments);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_strv_builder_addv(words, (const char **)ssh);
	g_strv_builder_add_many(words, "-T", "-oServerAliveInterval=5", NULL);
	if (options)
		g_strv_builder_addv(words, (const char **)options);
	g_strv_builder_add_many(words, "--", target, command, NULL);
	return g_strv_builder_end(words);
}

bool qp_ssh_fail_to_start(const GError *cause, GError **error)
{
	return qp_fail(error, "%s. Install ssh: sudo apt-get install openssh-client",
		       cause->message);
}

bool qp_ssh_fail_to_connect(const char *target, GError **error)
{
	return qp_fail(
		error,
		"the ssh connection to %s failed or dropped. See whether this works: ssh %s true",
		target, target);
}
