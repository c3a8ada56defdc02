/*
 * Any bytes as a binary that is being sampled. Their last 512 are also a thread's registers and
 * the top of its stack.
 */
#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_PROBE_DYNAMIC_LINKAGE
#include "tracepoints/recorder/packed.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/recorder/perf/registers.h"
#include "runtime/recorder/stacks/unwinder.h"

#define STACK_BYTES 256
#define CODE_END 0x10000
#define MOST_FUNCTIONS 8

struct thread {
	uint64_t registers[QP_DWARF_REGISTER_COUNT];
	unsigned char stack[STACK_BYTES];
};

/* libelf forgets the sections that it has read if libdw then has it read a damaged file whole. */
const char *__lsan_default_suppressions(void);
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
	return "leak:libelf";
}

static void unwind_from(const struct qp_address_space *space, const struct thread *thread,
			uint64_t pc, uint32_t known)
{
	static struct qp_unwound unwound;
	struct qp_thread_snapshot snapshot = { pc, .known = known, .stack = thread->stack,
					       .stack_size = sizeof(thread->stack) };
	memcpy(snapshot.registers, thread->registers, sizeof(snapshot.registers));
	qp_unwind(space, &snapshot, &unwound);
	if (unwound.depth > QP_MAX_UNWOUND || (pc < CODE_END) != (unwound.depth > 0))
		abort();
	for (size_t i = 0; i < unwound.depth; i++)
		qp_code_file_define(unwound.frames[i].file, unwound.frames[i].function);
}

static void examine(struct qp_code_file *file, const struct thread *thread)
{
	struct qp_code_range range = { .end = CODE_END, .file = file };
	qp_code_file_bias(file, 0, 0, &range.bias);
	qp_binary_is_static(file->binary);
	qp_binary_imports(file->binary, "malloc");

	g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(range));
	struct qp_address_space space = { .ranges = g_array_append_val(ranges, range) };
	size_t count;
	const struct qp_binary_symbol *functions = qp_binary_functions(file->binary, &count);
	for (size_t i = 0; i < MIN(count, MOST_FUNCTIONS); i++) {
		uint64_t middle = functions[i].offset + functions[i].size / 2;
		unwind_from(&space, thread, middle, UINT32_MAX);
		unwind_from(&space, thread, middle, 1U << QP_DWARF_SP); /* as for a sleeper */
	}
	unwind_from(&space, thread, thread->registers[0], UINT32_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct thread thread;
	if (size < sizeof(thread))
		return 0;
	memcpy(&thread, data + size - sizeof(thread), sizeof(thread));
	int fd = memfd_create("binary", MFD_CLOEXEC);
	if (write(fd, data, size) != (ssize_t)size)
		abort();

	g_autofree char *location = g_strdup_printf("/proc/self/fd/%d", fd);
	struct qp_code_files *files = qp_code_files_create();
	struct qp_code_file *file = qp_code_files_open(files, location, "/binary");
	if (file)
		examine(file, &thread);
	qp_code_files_destroy(files);
	close(fd);
	return 0;
}
