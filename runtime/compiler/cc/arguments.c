#include "runtime/compiler/cc/arguments.h"

#include <string.h>

/* A response file may name itself. */
#define MAX_RESPONSE_FILES 2000
#define IS_ONE_OF(word, ...) g_strv_contains((const char *const[]){ __VA_ARGS__, NULL }, word)

struct findings {
	bool has_input, has_linkable_input;
	bool wants_text, wants_object, is_static, is_shared, lacks_libc, discards_sections;
	const char *language; /* of -x, or NULL */
};

/* By GCC's rules: blanks separate, both quotes group, and a backslash always escapes. */
static char *next_word(const char **text)
{
	const char *at = *text;
	while (g_ascii_isspace(*at))
		at++;
	if (!*at)
		return NULL;
	GString *word = g_string_new(NULL);
	for (char quote = 0; *at && (quote || !g_ascii_isspace(*at)); at++) {
		if (*at == '\\' && at[1])
			g_string_append_c(word, *++at);
		else if (*at == quote)
			quote = 0;
		else if (!quote && (*at == '"' || *at == '\''))
			quote = *at;
		else
			g_string_append_c(word, *at);
	}
	*text = at;
	return g_string_free(word, false);
}

/* Only a regular file is read, since what is taken from a pipe would be lost to the compiler. */
static GPtrArray *expand(char *const *given)
{
	GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
	for (; *given; given++)
		g_ptr_array_add(words, g_strdup(*given));
	for (guint i = 0, files = 0; i < words->len && files < MAX_RESPONSE_FILES;) {
		const char *word = words->pdata[i];
		g_autofree char *text = NULL;
		if (*word != '@' || !g_file_test(word + 1, G_FILE_TEST_IS_REGULAR) ||
		    !g_file_get_contents(word + 1, &text, NULL, NULL)) {
			i++;
			continue;
		}
		files++;
		g_ptr_array_remove_index(words, i);
		const char *rest = text;
		int at = (int)i;
		for (char *inner; (inner = next_word(&rest));)
			g_ptr_array_insert(words, at++, inner);
	}
	return words;
}

static bool takes_next_word(const char *option)
{
	return IS_ONE_OF(option, "-o", "--output", "-x", "-D", "-U", "-A", "-I", "-L", "-l", "-B",
			 "-T", "-u", "-e", "-z", "-MF", "-MT", "-MQ", "-MJ", "-include", "-imacros",
			 "-include-pch", "-isystem", "-iquote", "-idirafter", "-iprefix",
			 "-iwithprefix", "-iwithprefixbefore", "-isysroot", "-imultilib",
			 "--sysroot", "-target", "--param", "-aux-info", "-dumpbase",
			 "-dumpbase-ext", "-dumpdir", "-specs", "-wrapper", "-mllvm", "-Xlinker",
			 "-Xassembler", "-Xpreprocessor", "-Xclang", "--config");
}

static bool chooses_target(const char *option)
{
	return IS_ONE_OF(option, "-m16", "-m32", "-m64", "-mx32", "-mbig-endian", "-target") ||
	       g_str_has_prefix(option, "--target=") || g_str_has_prefix(option, "-mabi=") ||
	       g_str_has_prefix(option, "--sysroot");
}

static bool is_header(const char *path, const char *language)
{
	const char *ending = strrchr(path, '.');
	if (language && strcmp(language, "none") != 0)
		return g_str_has_suffix(language, "-header");
	return ending &&
	       IS_ONE_OF(ending, ".h", ".hh", ".H", ".hp", ".hxx", ".hpp", ".HPP", ".h++", ".tcc");
}

static void note_linker_option(struct findings *findings, const char *option)
{
	findings->wants_object |= IS_ONE_OF(option, "-r", "-i", "-Ur", "--relocatable");
	findings->discards_sections |= IS_ONE_OF(option, "--gc-sections", "-gc-sections");
	/* A library may be made of archives alone. */
	if (IS_ONE_OF(option, "--whole-archive", "-whole-archive") ||
	    g_str_has_suffix(option, ".a") || g_str_has_suffix(option, ".o"))
		findings->has_input = findings->has_linkable_input = true;
}

static void note_option(struct findings *findings, const char *option, const char *value)
{
	findings->wants_text |=
		IS_ONE_OF(option, "-E", "--preprocess", "-M", "-MM", "-fsyntax-only", "--analyze");
	findings->wants_object |=
		IS_ONE_OF(option, "-c", "--compile", "-S", "--assemble", "-r", "--precompile");
	findings->is_static |= IS_ONE_OF(option, "-static", "--static", "-static-pie");
	findings->is_shared |= IS_ONE_OF(option, "-shared", "--shared");
	findings->lacks_libc |= IS_ONE_OF(option, "-nostdlib", "-nolibc");
	if (g_str_has_prefix(option, "-x"))
		findings->language = value ? value : option + strlen("-x");
	if (g_str_has_prefix(option, "-l"))
		findings->has_input = findings->has_linkable_input = true;
	if (value && strcmp(option, "-Xlinker") == 0)
		note_linker_option(findings, value);
	if (g_str_has_prefix(option, "-Wl,")) {
		g_auto(GStrv) parts = g_strsplit(option + strlen("-Wl,"), ",", 0);
		for (char **part = parts; *part; part++)
			note_linker_option(findings, *part);
	}
}

static enum qp_product product_of(const struct findings *findings)
{
	if (!findings->has_input)
		return QP_PRODUCT_NONE;
	if (findings->wants_text)
		return QP_PRODUCT_TEXT;
	if (findings->wants_object || !findings->has_linkable_input)
		return QP_PRODUCT_OBJECT;
	/* libtool links a library of C++ with -nostdlib, and names libc itself. */
	return findings->is_static || (findings->lacks_libc && !findings->is_shared)
		       ? QP_PRODUCT_STATIC_BINARY
		       : QP_PRODUCT_DYNAMIC_BINARY;
}

void qp_arguments_init(struct qp_arguments *arguments, char *const *given)
{
	*arguments = (struct qp_arguments){
		.target_options = g_ptr_array_new_with_free_func(g_free),
		.library_folders = g_ptr_array_new_with_free_func(g_free),
	};
	g_autoptr(GPtrArray) words = expand(given);
	struct findings findings = { 0 };
	for (guint i = 0; i < words->len; i++) {
		const char *word = words->pdata[i], *value = NULL;
		if (word[0] != '-' || !word[1]) {
			findings.has_input = true;
			findings.has_linkable_input |= !is_header(word, findings.language);
			arguments->is_configure_probe |= g_str_has_prefix(word, "conftest.");
			continue;
		}
		if (takes_next_word(word)) {
			if (++i == words->len)
				return;
			value = words->pdata[i];
		}
		note_option(&findings, word, value);
		arguments->has_hooks |= IS_ONE_OF(word, "-finstrument-functions",
						  "-finstrument-functions-after-inlining");
		if (g_str_has_prefix(word, "-fuse-ld=") || g_str_has_prefix(word, "--ld-path="))
			arguments->uses_gold = g_str_has_suffix(word, "gold");
		if (g_str_has_prefix(word, "-L"))
			g_ptr_array_add(arguments->library_folders,
					g_strdup(value ? value : word + strlen("-L")));
		if (chooses_target(word))
			g_ptr_array_add(arguments->target_options, g_strdup(word));
		if (chooses_target(word) && value)
			g_ptr_array_add(arguments->target_options, g_strdup(value));
	}
	arguments->discards_sections = findings.discards_sections;
	arguments->product = product_of(&findings);
}

void qp_arguments_deinit(struct qp_arguments *arguments)
{
	g_ptr_array_unref(arguments->target_options);
	g_ptr_array_unref(arguments->library_folders);
}
