#include "analyzer/viewer/programs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "analyzer/viewer/home.h"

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

static const char *text_of(const json_t *program, const char *key)
{
	const char *text = json_string_value(json_object_get(program, key));
	return text ? text : "";
}

static void remove_same(json_t *programs, const json_t *program)
{
	static const char *const keys[] = { "program", "cwd", "target" };
	for (size_t place = json_array_size(programs); place--;) {
		const json_t *other = json_array_get(programs, place);
		bool is_same = true;
		for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
			is_same &= g_str_equal(text_of(program, keys[i]), text_of(other, keys[i]));
		if (is_same)
			json_array_remove(programs, place);
	}
}

/* The next viewer may run in another folder. */
static void pin_folder(json_t *program)
{
	g_autofree char *typed = qp_expand_home(text_of(program, "cwd"));
	g_autofree char *whole = g_canonicalize_filename(typed, NULL);
	if (!*text_of(program, "target") && g_utf8_validate(whole, -1, NULL))
		json_object_set_new(program, "cwd", json_string(whole));
}

static void apply(json_t *programs, const json_t *change)
{
	if (json_object_get(change, "programs")) {
		json_array_clear(programs);
		json_array_extend(programs, json_object_get(change, "programs"));
	}
	if (json_object_get(change, "remove"))
		remove_same(programs, json_object_get(change, "remove"));
	json_auto_t *added = json_deep_copy(json_object_get(change, "add"));
	if (added) {
		pin_folder(added);
		remove_same(programs, added);
		json_array_append(programs, added);
	}
}

static bool rewrite(const char *path, const json_t *change, GError **error)
{
	json_auto_t *whole = qp_programs_load(error);
	if (!whole)
		return false;
	apply(json_object_get(whole, "programs"), change);
	if (!has_programs(whole))
		return qp_fail_usage(error,
				     "each saved program must be an object with a 'program'");
	json_object_set_new(whole, "schema", json_integer(VERSION));
	g_autofree char *text = json_dumps(whole, JSON_INDENT(1));
	/* An environment may hold secrets. */
	return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
					error);
}

bool qp_programs_change(const json_t *change, GError **error)
{
	const json_t *list = json_object_get(change, "programs");
	if (list ? !json_is_array(list)
		 : !json_object_get(change, "add") && !json_object_get(change, "remove"))
		return qp_fail_usage(error, "give 'add', 'remove' or a list of 'programs'");
	g_autofree char *path = path_of_list();
	g_autofree char *folder = g_path_get_dirname(path);
	int lock =
		g_mkdir_with_parents(folder, 0700) == 0 ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
	if (lock < 0)
		return qp_fail(error, "cannot create %s: %s", folder, g_strerror(errno));
	/* Other tabs and other viewers change the same list. */
	TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));
	bool done = rewrite(path, change, error);
	close(lock);
	return done;
}
