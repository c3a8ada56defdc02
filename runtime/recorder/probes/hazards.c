#include "runtime/recorder/probes/hazards.h"

#include <fnmatch.h>

/* They read their return address, return twice or never, or are not entered by a call. */
// clang-format off
static const char *const unusual_functions[] = {
	"*setjmp", "*longjmp*", "*[gs]etcontext", "*swapcontext", "__start_context", "vfork",
	"__vfork", "__libc_vfork", "clone", "__clone", "*clone3", "_start", "__restore_rt", "*.cold",
	"*.cold.*", "dlopen", "dlmopen", "dlsym", "dlvsym", "dl_iterate_phdr", "_dl_*", "_Unwind_*",
	"__cxa_throw", "__cxa_rethrow", "backtrace", "__backtrace", "mcount", "_mcount",
	"__fentry__", "__cyg_profile_*", "__x86*thunk*", "__morestack*",
};
// clang-format on

/* The kernel refuses these, silently if the file is mapped later, or mistakes them for others. */
static bool starts_awkwardly(G_GNUC_UNUSED const struct qp_probe *probe)
{
#ifdef __x86_64__
	/* Segment and lock prefixes, vector encodings, traps and hlt. */
	static const char first_bytes[] = "\x26\x2e\x36\x3e\xf0\x62\xc4\xc5\xcc\xcd\xf1\xf4";
	unsigned char first;
	return !qp_binary_read(probe->file->binary, probe->in_file, &first, 1) ||
	       memchr(first_bytes, first, sizeof(first_bytes) - 1);
#else
	return false;
#endif
}

const char *qp_probe_obstacle(const struct qp_probe *probe)
{
	for (size_t i = 0; i < G_N_ELEMENTS(unusual_functions); i++)
		if (fnmatch(unusual_functions[i], probe->name, 0) == 0)
			return "do not call and return in the usual way";
	return starts_awkwardly(probe) ? "start with an instruction that the kernel cannot probe"
				       : NULL;
}

static bool uses(const struct qp_code_file *file, const char *name, bool also_own)
{
	size_t count = 0;
	const struct qp_binary_symbol *symbols =
		also_own ? qp_binary_functions(file->binary, &count) : NULL;
	for (size_t i = 0; i < count; i++)
		if (strcmp(symbols[i].name, name) == 0)
			return true;
	return qp_binary_imports(file->binary, name);
}

static bool may_throw(const struct qp_code_file *file)
{
	return uses(file, "__cxa_throw", true) || uses(file, "__gxx_personality_v0", true) ||
	       uses(file, "rust_eh_personality", true);
}

static bool is_go(const struct qp_code_file *file)
{
	uint64_t offset, size;
	return qp_binary_section(file->binary, ".go.buildinfo", &offset, &size);
}

static bool check_file(const struct qp_code_file *file, bool is_probed, bool is_program,
		       GError **error)
{
	const char *danger = NULL;
	if (is_probed && is_go(file))
		danger = "is written in Go, whose runtime crashes when it moves a stack with a "
			 "probed call on it";
	else if (is_probed && may_throw(file))
		danger = "uses exceptions, and one that passes through a probed function aborts "
			 "the program";
	else if ((is_probed || is_program) && uses(file, "swapcontext", is_program))
		danger = "switches stacks with swapcontext, which crashes a program inside a "
			 "probed function";
	if (danger)
		return qp_fail(
			error,
			"%s %s; use --sample, or rebuild with -finstrument-functions, or add "
			"--probe-unsafe if that cannot happen to these functions",
			file->path, danger);
	if (is_probed && qp_binary_imports(file->binary, "__cyg_profile_func_enter"))
		qp_warn("%s is instrumented, so its probed functions count twice; give --exclude "
			"the same pattern",
			file->path);
	if (is_program && may_throw(file))
		qp_warn("%s uses exceptions: if a callback throws one through a probed function, "
			"the program will abort",
			file->path);
	return true;
}

bool qp_probes_check_hazards(const GArray *probes, const GPtrArray *files, bool unsafe,
			     GError **error)
{
	g_autoptr(GHashTable) probed = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < probes->len; i++)
		g_hash_table_add(probed, g_array_index(probes, struct qp_probe, i).file);
	for (guint i = 0; i < files->len && !unsafe; i++)
		if (!check_file(files->pdata[i], g_hash_table_contains(probed, files->pdata[i]),
				i == 0, error))
			return false;
	return true;
}
