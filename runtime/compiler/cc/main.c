/*
 * `qprof cc COMPILER ARG...` becomes the compiler, with a few more options. Those that compile come
 * first, so that the build's own can overrule them.
 */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/error.h"
#include "common/help.h"
#include "common/paths.h"
#include "runtime/compiler/cc/compiler.h"

static const char usage[] = "Usage: qprof cc COMPILER [ARG...]\n\n"
			    "Runs GCC or Clang so that each function gets sites, which are no-ops "
			    "until qprof records, "
			    "and links the result with libqprof.so.\n\n"
			    "  qprof cc gcc -O2 -g app.c -o app\n"
			    "  make CC=\"qprof cc gcc\" CXX=\"qprof cc g++\"\n";

static void add_words(GStrvBuilder *command, const char *words)
{
	g_auto(GStrv) each = g_strsplit(words, " ", 0);
	g_strv_builder_addv(command, (const char **)each);
}

static void add_gcc_sites(GStrvBuilder *command, enum qp_machine machine)
{
	g_autofree char *folder = qp_path_in_lib("qprof/compiler");
	g_autofree char *search = g_strconcat("-B", folder, "/", NULL);
	g_autofree char *specs = g_strdup_printf(
		"-specs=%s/%s.specs", folder, machine == QP_MACHINE_X86_64 ? "x86_64" : "aarch64");
	g_strv_builder_add_many(command, search, specs, NULL);
}

static void add_sites(GStrvBuilder *command, const struct qp_compiler *compiler)
{
	if (compiler->machine == QP_MACHINE_OTHER)
		add_words(command, compiler->is_clang ? "-finstrument-functions-after-inlining"
						      : "-finstrument-functions");
	else if (compiler->is_clang)
		add_words(command, compiler->machine == QP_MACHINE_X86_64
					   ? QPROF_CLANG_FLAGS_X86_64
					   : QPROF_CLANG_FLAGS_AARCH64);
	else
		add_gcc_sites(command, compiler->machine);
}

static void add_compiling(GStrvBuilder *command, const struct qp_compiler *compiler,
			  const struct qp_arguments *arguments)
{
	/* Clang warns of them when it only assembles or links. */
	if (compiler->is_clang)
		add_words(command, compiler->is_clang_14 ? "--start-no-unused-arguments"
							 : "-Qunused-arguments");
	/* With both, each call would count twice. */
	if (!arguments->has_hooks)
		add_sites(command, compiler);
	g_autofree char *headers = qp_path_in_lib(QPROF_INCLUDE_FROM_LIB);
	if (qp_compiler_is_native(compiler))
		g_strv_builder_add_many(command, "-idirafter", headers, NULL);
	if (compiler->is_clang_14)
		add_words(command, "--end-no-unused-arguments");
}

/* Nothing refers to the library, and it must come before libc, whose functions it wraps. */
static void add_library(GStrvBuilder *command, const char *library)
{
	g_strv_builder_add_many(command, "-Wl,--push-state,--no-as-needed", "-Xlinker", library,
				"-Wl,--pop-state", NULL);
}

/* It comes after the build's own folders. The loader needs no help to find the system's. */
static void add_library_folder(GStrvBuilder *command, const char *library)
{
	g_autofree char *folder = g_path_get_dirname(library);
	if (!g_str_has_prefix(folder, "/usr/lib") && !g_str_has_prefix(folder, "/lib"))
		g_strv_builder_add_many(command, "-L", folder, "-Xlinker", "-rpath", "-Xlinker",
					folder, NULL);
}

static char *library_to_link(const struct qp_compiler *compiler,
			     const struct qp_arguments *arguments)
{
	if (arguments->product != QP_PRODUCT_DYNAMIC_BINARY ||
	    compiler->machine == QP_MACHINE_OTHER)
		return NULL;
	return qp_compiler_is_native(compiler) ? qp_path_in_lib("libqprof.so")
					       : qp_compiler_find_library(compiler, arguments);
}

/* Nothing refers to XRay's list, and gold alone does not see that it belongs with the code. */
static bool would_lose_sites(const struct qp_compiler *compiler,
			     const struct qp_arguments *arguments)
{
	return arguments->product == QP_PRODUCT_DYNAMIC_BINARY && compiler->is_clang &&
	       compiler->machine != QP_MACHINE_OTHER && arguments->uses_gold &&
	       arguments->discards_sections;
}

static void say_what_falls_short(const struct qp_compiler *compiler,
				 const struct qp_arguments *arguments, bool has_library)
{
	if (arguments->is_configure_probe || arguments->product == QP_PRODUCT_TEXT)
		return;
	if (compiler->machine == QP_MACHINE_OTHER)
		qp_inform(
			"only x86-64 and AArch64 have patchable sites, so this build calls a hook "
			"in every function, which is much slower. 'man qprof-cc' says how to "
			"record it");
	else if (arguments->product == QP_PRODUCT_STATIC_BINARY)
		qp_inform(
			"a static program cannot load libqprof.so, so its sites stay idle. Link it "
			"dynamically, or record it with --sample");
	else if (would_lose_sites(compiler, arguments))
		qp_inform("gold would discard Clang's sites, so --gc-sections is left out. GNU ld "
			  "and lld keep them");
	else if (arguments->product == QP_PRODUCT_DYNAMIC_BINARY && !has_library)
		qp_inform("there is no libqprof.so for this target, so the program can be recorded "
			  "but not attached to. Name the folder of one with -L");
}

/* These run the compiler that is their first argument. */
static bool is_launcher(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	return g_strv_contains((const char *[]){ "ccache", "sccache", NULL }, name);
}

static bool run(char **words, GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	if (is_launcher(words[0]) && words[1])
		g_strv_builder_add(builder, *words++);
	const char *name = *words++;
	g_strv_builder_add(builder, name);

	__attribute__((cleanup(qp_arguments_deinit))) struct qp_arguments arguments;
	qp_arguments_init(&arguments, words);
	struct qp_compiler compiler = { 0 };
	g_autofree char *library = NULL;
	if (arguments.product != QP_PRODUCT_NONE) {
		if (!qp_compiler_identify(&compiler, name, &arguments, error))
			return false;
		library = library_to_link(&compiler, &arguments);
		say_what_falls_short(&compiler, &arguments, library);
		add_compiling(builder, &compiler, &arguments);
	}
	if (library)
		add_library(builder, library);
	g_strv_builder_addv(builder, (const char **)words);
	if (would_lose_sites(&compiler, &arguments))
		add_words(builder, "-Wl,--no-gc-sections");
	if (library && qp_compiler_is_native(&compiler))
		add_library_folder(builder, library);

	g_auto(GStrv) command = g_strv_builder_end(builder);
	execvp(command[0], command);
	return qp_fail(error, "cannot run %s: %s. Name the compiler first, as in 'qprof cc gcc'",
		       command[0], g_strerror(errno));
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) {
		qp_print_help(stdout, usage);
		return 0;
	}
	g_autoptr(GError) error = NULL;
	if (argc < 2 || argv[1][0] == '-')
		qp_fail_usage(&error, "name the compiler first, as in 'qprof cc gcc -O2 app.c'");
	else
		run(argv + 1, &error);
	return qp_error_report(error);
}
