#include "runtime/recorder/diagnosis.h"

#include <gelf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/files.h"
#include "common/loops.h"
#include "common/trace_files.h"
#include "runtime/recorder/processes.h"
#include "tracepoints/elf/binary.h"

#define ENTRY_HOOK "__cyg_profile_func_enter"
#define EXIT_HOOK "__cyg_profile_func_exit"
#define MAX_SCRIPT_SIZE (64 * QP_KIB)
#define MAX_NAMED_PROGRAMS 16

/* Of several programs in a command, the last in this order is the one that the user means. */
enum finding {
	FOUND_NOTHING,
	FOUND_UNINSTRUMENTED,
	FOUND_STATIC,
	FOUND_OTHER_MACHINE,
	FOUND_PRIVILEGED,
	FOUND_GPROF,
	FOUND_OWN_HOOKS,
	FOUND_INSTRUMENTED,
};

static const char *const explanations[] = {
	[FOUND_UNINSTRUMENTED] =
		"has no instrumentation. Build it with 'qprof cc' or -finstrument-functions, or "
		"record it with --sample",
	[FOUND_STATIC] = "is linked statically, so libqprof.so cannot be loaded into it. Link it "
			 "dynamically, or record it with --sample",
	[FOUND_OTHER_MACHINE] =
		"is built for another architecture than qprof, so libqprof.so cannot "
		"be loaded into it. Build it for this one",
	[FOUND_PRIVILEGED] = "is set-user-ID or set-group-ID, or has file capabilities, and so "
			     "ignores the profiler. Record a copy without them",
	[FOUND_GPROF] =
		"is built with -pg, which only counts calls. Run it with PROFDIR=prof "
		"LD_PRELOAD=libqprof.so and read that with `qprof report prof`, or build it "
		"with 'qprof cc' or -finstrument-functions instead",
	[FOUND_OWN_HOOKS] = "defines " ENTRY_HOOK " itself, so its calls go to its own hooks and "
			    "not to qprof's. Build it without them, or record it with --sample",
	[FOUND_INSTRUMENTED] = NULL,
};

static bool gains_privileges(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 &&
	       ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
		(status.st_mode & S_ISGID && status.st_gid != getgid()) ||
		(getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0));
}

static bool is_for_other_machine(const struct qp_binary *binary)
{
	g_autoptr(qp_binary) self = qp_binary_open("/proc/self/exe", NULL);
	GElf_Ehdr ours, theirs;
	return self && gelf_getehdr(qp_binary_borrow_elf(self), &ours) &&
	       gelf_getehdr(qp_binary_borrow_elf(binary), &theirs) &&
	       (ours.e_machine != theirs.e_machine ||
		ours.e_ident[EI_CLASS] != theirs.e_ident[EI_CLASS]);
}

/* Two empty hooks may share one address, and then one name stands for both. */
static bool defines_hooks(struct qp_binary *binary)
{
	size_t count = 0;
	const struct qp_binary_symbol *functions = qp_binary_functions(binary, &count);
	for (size_t i = 0; i < count; i++)
		if (g_str_equal(functions[i].name, ENTRY_HOOK) ||
		    g_str_equal(functions[i].name, EXIT_HOOK))
			return true;
	return false;
}

static enum finding examine(const char *path)
{
	g_autoptr(qp_binary) binary = qp_binary_open(path, NULL);
	if (!binary)
		return FOUND_NOTHING;
	if (qp_binary_is_static(binary))
		return FOUND_STATIC;
	if (is_for_other_machine(binary))
		return FOUND_OTHER_MACHINE;
	if (gains_privileges(path))
		return FOUND_PRIVILEGED;
	if (qp_binary_has_sites(binary) || qp_binary_imports(binary, ENTRY_HOOK) ||
	    qp_binary_imports(binary, "qprof_block_begin"))
		return FOUND_INSTRUMENTED;
	if (defines_hooks(binary))
		return FOUND_OWN_HOOKS;
	bool counts = qp_binary_imports(binary, "mcount") || qp_binary_imports(binary, "_mcount") ||
		      qp_binary_imports(binary, "__fentry__");
	return counts ? FOUND_GPROF : FOUND_UNINSTRUMENTED;
}

bool qp_program_takes_hooks(const char *path)
{
	enum finding finding = examine(path);
	return finding != FOUND_STATIC && finding != FOUND_OTHER_MACHINE &&
	       finding != FOUND_PRIVILEGED;
}

static char *explain(const char *name, enum finding finding)
{
	return explanations[finding] ? g_strdup_printf("'%s' %s", name, explanations[finding])
				     : NULL;
}

/* Adds the words of the text that are paths of programs or scripts. */
static void add_named_programs(GPtrArray *paths, const char *text, const char *folder)
{
	g_auto(GStrv) words = g_strsplit_set(text, " \t\n;&|()<>'\"`=", -1);
	for (char **word = words; *word && paths->len < MAX_NAMED_PROGRAMS; word++) {
		g_autofree char *path = g_path_is_absolute(*word) || !folder
						? g_strdup(*word)
						: g_build_filename(folder, *word, NULL);
		if ((qp_file_begins_with(path, "#!", 2) ||
		     (strchr(*word, '/') && qp_file_begins_with(path, ELFMAG, SELFMAG))) &&
		    !g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL))
			g_ptr_array_add(paths, g_steal_pointer(&path));
	}
}

static void add_programs_of_script(GPtrArray *paths, const char *path, const char *folder)
{
	struct stat status;
	g_autofree char *text = NULL;
	if (qp_file_begins_with(path, "#!", 2) && stat(path, &status) == 0 &&
	    (uint64_t)status.st_size <= MAX_SCRIPT_SIZE &&
	    g_file_get_contents(path, &text, NULL, NULL))
		add_named_programs(paths, text, folder);
}

char *qp_diagnose_command(const struct qp_program *program)
{
	enum finding best = examine(program->path);
	const char *name = program->arguments[0];
	if (best > FOUND_UNINSTRUMENTED)
		return explain(name, best);

	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	add_programs_of_script(paths, program->path, program->cwd);
	for (char **argument = program->arguments + 1; *argument; argument++)
		add_named_programs(paths, *argument, program->cwd);
	/* The list grows while it is walked, and what a wrapper runs comes after the wrapper. */
	QP_FOR_EACH(const char, path, paths) {
		add_programs_of_script(paths, path, program->cwd);
		enum finding finding = examine(path);
		if (finding != FOUND_NOTHING && finding >= best) {
			best = finding;
			name = path;
		}
	}
	return explain(name, best);
}

/* It has libqprof.so loaded, perhaps for its libraries' sake. */
char *qp_diagnose_process(pid_t pid)
{
	g_autofree char *link = qp_process_path(pid, "exe");
	g_autofree char *name = g_file_read_link(link, NULL);
	enum finding finding = examine(link);
	if (name && finding == FOUND_GPROF)
		return g_strdup_printf(
			"'%s' is built with -pg, which only counts calls. Start it with "
			"QCONN_PROFILER=/dev/profiler, and attach again",
			name);
	return name && finding == FOUND_OWN_HOOKS ? explain(name, finding) : NULL;
}
