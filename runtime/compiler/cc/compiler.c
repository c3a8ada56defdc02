#include "runtime/compiler/cc/compiler.h"

#include <string.h>

#include "common/error.h"
#include "common/paths.h"

#define LIBRARY "libqprof.so"

/* What the compiler prints, or NULL. */
static char *ask(const char *name, const struct qp_arguments *arguments, const char **question,
		 GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add(builder, name);
	for (guint i = 0; i < arguments->target_options->len; i++)
		g_strv_builder_add(builder, arguments->target_options->pdata[i]);
	g_strv_builder_addv(builder, question);
	g_auto(GStrv) command = g_strv_builder_end(builder);
	/* With these, any run of the preprocessor adds to the build's dependencies. */
	g_auto(GStrv) environment = g_environ_unsetenv(
		g_environ_unsetenv(g_get_environ(), "DEPENDENCIES_OUTPUT"), "SUNPRO_DEPENDENCIES");

	g_autofree char *answer = NULL, *complaint = NULL;
	g_autoptr(GError) cause = NULL;
	int status;
	if (!g_spawn_sync(NULL, command, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, &answer,
			  &complaint, &status, &cause))
		qp_fail(error, "cannot run the compiler: %s. Name it first, as in 'qprof cc gcc'",
			cause->message);
	else if (status)
		qp_fail(error,
			"%s does not answer as GCC and Clang do, the compilers that "
			"'qprof cc' knows: %s",
			name, g_strstrip(complaint));
	else
		return g_steal_pointer(&answer);
	return NULL;
}

bool qp_compiler_identify(struct qp_compiler *compiler, const char *name,
			  const struct qp_arguments *arguments, GError **error)
{
	g_autofree char *source = qp_path_in_lib("qprof/compiler/identify.h");
	g_autofree char *answer = ask(
		name, arguments, (const char *[]){ "-E", "-P", "-x", "c", source, NULL }, error);
	if (!answer)
		return false;
	*compiler = (struct qp_compiler){
		.name = name,
		.is_clang = strstr(answer, "\"clang\""),
		.is_clang_14 = strstr(answer, "\"clang 14\""),
		.machine = strstr(answer, "\"x86-64\"")    ? QP_MACHINE_X86_64
			   : strstr(answer, "\"aarch64\"") ? QP_MACHINE_AARCH64
							   : QP_MACHINE_OTHER,
		.has_glibc = strstr(answer, "\"glibc\""),
	};
	return compiler->is_clang || strstr(answer, "\"gcc\"") ||
	       qp_fail(error, "%s is neither GCC nor Clang, the compilers that 'qprof cc' knows",
		       name);
}

bool qp_compiler_is_native(const struct qp_compiler *compiler)
{
#if defined(__aarch64__)
	return compiler->has_glibc && compiler->machine == QP_MACHINE_AARCH64;
#else
	return compiler->has_glibc && compiler->machine == QP_MACHINE_X86_64;
#endif
}

char *qp_compiler_find_library(const struct qp_compiler *compiler,
			       const struct qp_arguments *arguments)
{
	for (guint i = 0; i < arguments->library_folders->len; i++) {
		g_autofree char *path =
			g_build_filename(arguments->library_folders->pdata[i], LIBRARY, NULL);
		if (g_file_test(path, G_FILE_TEST_EXISTS))
			return g_steal_pointer(&path);
	}
	/* A compiler that has no such file repeats the name. */
	g_autofree char *path = ask(compiler->name, arguments,
				    (const char *[]){ "-print-file-name=" LIBRARY, NULL }, NULL);
	return path && g_path_is_absolute(g_strchomp(path)) ? g_steal_pointer(&path) : NULL;
}
