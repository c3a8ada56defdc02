#include "analyzer/viewer/programs.h"

#include <errno.h>
#include <stdlib.h>

#define VERSION 1

static char *path_of_list(void)
{
	return g_build_filename(g_get_user_config_dir(), "qprof", "programs.json", NULL);
}

static bool has_programs(const json_t *object)
{
	const json_t *programs = json_object_get(object, "programs");
	size_t place;
	json_t *program;
	json_array_foreach(programs, place, program)
	{
		if (!json_is_string(json_object_get(program, "program")))
			return false;
	}
	return json_is_array(programs);
}

json_t *qp_programs_load(GError **error)
{
	g_autofree char *path = path_of_list();
	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return json_pack("{s[]}", "programs");
	json_error_t wrong;
	json_auto_t *object = json_load_file(path, 0, &wrong);
	if (json_integer_value(json_object_get(object, "schema")) > VERSION)
		qp_fail(error, "%s is from a newer qprof: upgrade, or move it away", path);
	else if (!has_programs(object))
		qp_fail(error, "cannot read %s: %s. Mend it, or move it away", path,
			object ? "it has no list of programs" : wrong.text);
	else
		return json_incref(object);
	return NULL;
}

bool qp_programs_save(const json_t *object, GError **error)
{
	if (!has_programs(object))
		return qp_fail_usage(error, "'programs' must list objects that have a 'program'");
	json_auto_t *earlier = qp_programs_load(error);
	if (!earlier)
		return false;
	g_autofree char *path = path_of_list();
	g_autofree char *folder = g_path_get_dirname(path);
	if (g_mkdir_with_parents(folder, 0700) != 0)
		return qp_fail(error, "cannot create %s: %s", folder, g_strerror(errno));
	json_auto_t *whole = json_pack("{si sO}", "schema", VERSION, "programs",
				       json_object_get(object, "programs"));
	g_autofree char *text = json_dumps(whole, JSON_INDENT(1));
	/* An environment may hold secrets. */
	return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
					error);
}
