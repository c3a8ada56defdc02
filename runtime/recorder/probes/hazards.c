#include "runtime/recorder/probes/hazards.h"

#include <fnmatch.h>

#include "common/loops.h"
#include "runtime/recorder/perf/registers.h"
#include "runtime/recorder/probes/symbols.h"

/* They read their return address, return twice or never, or are not entered by a call. */
// clang-format off
static const char *const unusual_functions[] = {
	"*setjmp", "*longjmp*", "*[gs]etcontext", "*swapcontext", "__start_context", "vfork",
	"__vfork", "__libc_vfork", "clone", "__clone", "*clone3", "_start", "__restore_rt",
	"dlopen", "dlmopen", "dlsym", "dlvsym", "dl_iterate_phdr", "_dl_*", "_Unwind_*",
	"__cxa_throw", "__cxa_rethrow", "backtrace", "__backtrace", "mcount", "_mcount",
	"__fentry__", "__cyg_profile_*", "__x86*thunk*", "__morestack*",
};

/* A file that has or calls one of these unwinds, walks or switches stacks. */
static const char *const stack_functions[] = {
	"__cxa_throw", "__gxx_personality_v0", "rust_eh_personality", "_Unwind_Resume",
	"_Unwind_Backtrace", "backtrace", "unw_backtrace", "swapcontext", "setcontext", "makecontext",
	"jump_fcontext", "co_switch", "coro_transfer", "mco_resume",
};
// clang-format on

const char *qp_probe_obstacle(const struct qp_probe *probe)
{
	bool is_unusual = strstr(probe->symbol, ".cold");
	for (size_t i = 0; i < G_N_ELEMENTS(unusual_functions); i++)
		is_unusual |= fnmatch(unusual_functions[i], probe->source_name, 0) == 0;
	if (is_unusual)
		return "do not call and return in the usual way";
	struct qp_instruction first;
	if (!qp_instruction_read(probe->file, probe->offset, &first) || !first.is_probeable)
		return "start with an instruction that the kernel cannot probe";
	return NULL;
}

static bool is_go(const struct qp_code_file *file)
{
	uint64_t offset, size;
	return qp_binary_section(file->binary, ".go.buildinfo", &offset, &size);
}

/*
 * Hand-written fibers save the stack pointer through one argument and load it through another,
 * which no compiler does. On x86-64 both are `mov` with a REX.W prefix.
 */
static bool has_own_stack_switch(const struct qp_code_file *file)
{
	enum {
		REX_W = 0x48,
		STORE = 0x89,
		LOAD = 0x8b,
		MOST_BYTES_APART = 128
	};
	/* ModRM bytes: %rsp with memory at %rax, %rcx, %rdx, %rsi or %rdi; %rsp from an argument.
	 */
	static const char with_memory[] = "\x20\x21\x22\x26\x27\x60\x61\x62\x66\x67";
	static const char from_register[] = "\xd4\xf4\xfc";
	uint64_t offset, size, in_file;
	if (!QP_RETURN_POPS || !qp_binary_section(file->binary, ".text", &offset, &size) ||
	    !qp_binary_file_offset(file->binary, offset, &in_file))
		return false;
	g_autofree unsigned char *code = g_try_malloc(size);
	if (!code || !qp_binary_read(file->binary, in_file, code, size))
		return false;
	for (uint64_t at = 0, danger_until = 0; at + 2 < size; at++) {
		if (code[at] != REX_W || (code[at + 1] != STORE && code[at + 1] != LOAD))
			continue;
		bool is_store = code[at + 1] == STORE;
		unsigned char operands = code[at + 2];
		bool uses_memory = operands && strchr(with_memory, operands);
		bool loads_it =
			is_store ? operands && strchr(from_register, operands) : uses_memory;
		if (is_store && uses_memory)
			danger_until = at + MOST_BYTES_APART;
		else if (loads_it && at < danger_until)
			return true;
	}
	return false;
}

static bool handles_stacks(const struct qp_code_file *file)
{
	/* The C library only offers such functions to others. */
	if (strstr(file->path, "/libc.so.") || strstr(file->path, "/libc-2."))
		return false;
	g_autoptr(GArray) symbols = qp_function_symbols(file);
	for (size_t name = 0; name < G_N_ELEMENTS(stack_functions); name++) {
		if (qp_binary_imports(file->binary, stack_functions[name]))
			return true;
		for (guint i = 0; i < symbols->len; i++)
			if (g_str_equal(g_array_index(symbols, struct qp_function_symbol, i).name,
					stack_functions[name]))
				return true;
	}
	return is_go(file);
}

void qp_hazards_init(struct qp_hazards *hazards, const GPtrArray *files)
{
	*hazards = (struct qp_hazards){ files->len ? files->pdata[0] : NULL, g_ptr_array_new() };
	QP_FOR_EACH(struct qp_code_file, file, files)
		if (handles_stacks(file) ||
		    (file == hazards->program &&
		     (qp_code_file_loads_other_code(file) || has_own_stack_switch(file))))
			g_ptr_array_add(hazards->files, file);
}

void qp_hazards_deinit(struct qp_hazards *hazards)
{
	g_ptr_array_unref(hazards->files);
}

bool qp_hazards_concern(const struct qp_hazards *hazards, const struct qp_probe *probe)
{
	QP_FOR_EACH(struct qp_code_file, file, hazards->files)
		if (file == hazards->program || file == probe->file ||
		    qp_binary_imports(file->binary, probe->symbol))
			return true;
	return false;
}
