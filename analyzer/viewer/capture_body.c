#include "analyzer/viewer/capture_body.h"

#include "analyzer/viewer/home.h"
#include "common/paths.h"

const char *qp_body_text(const json_t *body, const char *key)
{
	const char *text = json_string_value(json_object_get(body, key));
	return text && *text ? text : NULL;
}

bool qp_body_words(const json_t *body, const char *key, char ***words, GError **error)
{
	const char *text = qp_body_text(body, key);
	g_autoptr(GError) wrong = NULL;
	return !text || g_shell_parse_argv(text, NULL, words, &wrong) ||
	       wrong->code == G_SHELL_ERROR_EMPTY_STRING ||
	       qp_fail_usage(error, "in '%s': %s", key, wrong->message);
}

bool qp_body_check_types(const json_t *body, GError **error)
{
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)body, key, value)
	{
		bool is_flag = qp_recording_options_is_flag(key);
		if (is_flag ? !json_is_boolean(value) : !json_is_string(value))
			return qp_fail_usage(error, "'%s' must be %s", key,
					     is_flag ? "true or false" : "a string");
	}
	return true;
}

static bool read_options(const json_t *body, struct qp_recording_options *options, GError **error)
{
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)body, key, value)
	{
		const char *text = json_is_true(value) ? "true" : json_string_value(value);
		if (text && !qp_recording_options_set(options, key, text, error))
			return false;
	}
	return true;
}

/* A target's home folder is the one that ssh starts in. */
static void expand_home(char **path, bool is_remote)
{
	g_autofree char *typed = *path;
	if (!is_remote)
		*path = qp_expand_home(typed);
	else if (typed && (g_str_equal(typed, "~") || g_str_has_prefix(typed, "~/")))
		*path = g_strconcat(".", typed + 1, NULL);
	else
		*path = g_steal_pointer(&typed);
}

struct qp_capture *qp_body_start_capture(const json_t *body, const struct qp_reader *reader,
					 const char *folder, GError **error)
{
	g_auto(GStrv) program = NULL;
	g_auto(qp_recording_options) options = { 0 };
	if (!qp_body_check_types(body, error) || !read_options(body, &options, error) ||
	    !qp_body_words(body, "program", &program, error))
		return NULL;
	if (program && !(options.target && options.cwd))
		expand_home(&program[0], options.target != NULL);
	expand_home(&options.cwd, options.target != NULL);
	struct qp_capture_request request = {
		.process = qp_body_text(body, "process"),
		.program = program,
		.options = &options,
		.sysroot = reader->sysroot,
		.symbols = reader->symbols,
		.folder = folder,
		.has_own_session = true,
		.spans = reader->selection.spans,
	};
	if (!request.process && !request.program && !options.system_wide) {
		qp_fail_usage(error, "choose a process to attach to, or a program to launch");
		return NULL;
	}
	return qp_capture_start(&request, error);
}

char *qp_body_subject(const json_t *body)
{
	const char *process = qp_body_text(body, "process");
	const char *program = qp_body_text(body, "program");
	const char *target = qp_body_text(body, "target");
	const char *name = process ? process : program;
	return g_strconcat(process ? "process " : "", name ? name : "the whole system",
			   target ? " on " : NULL, target, NULL);
}

char *qp_body_path(const json_t *body)
{
	const char *path = qp_body_text(body, "path");
	return qp_expand_home(path ? path : QP_DEFAULT_TRACE);
}
