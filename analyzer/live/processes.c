#include "analyzer/live/processes.h"

#include "analyzer/live/recorder.h"

json_t *qp_list_attachable(const char *target, bool all, GError **error)
{
	g_autoptr(GStrvBuilder) builder = qp_recorder_command("ps");
	g_strv_builder_add_many(builder, "--format=json", all ? "--all" : NULL, NULL);
	qp_recorder_add_option(builder, "--target", target);
	g_auto(GStrv) words = g_strv_builder_end(builder);
	g_autofree char *output = NULL;
	g_autofree char *complaints = NULL;
	g_autoptr(GError) cause = NULL;
	if (!g_spawn_sync(NULL, words, NULL, 0, NULL, NULL, &output, &complaints, NULL, &cause)) {
		qp_recorder_fail_to_start(cause, error);
		return NULL;
	}
	/* A target's login scripts may print something first. */
	const char *start = *output == '{' ? output : g_strrstr(output, "\n{\n");
	json_auto_t *answer = start ? json_loads(start, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
	json_t *processes = json_object_get(answer, "processes");
	if (json_is_array(processes))
		return json_incref(processes);
	g_autofree char *reason = qp_recorder_complaint(complaints);
	qp_fail(error, "%s", reason);
	return NULL;
}
