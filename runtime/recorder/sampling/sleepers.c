#include "runtime/recorder/sampling/sleepers.h"

#include <sys/uio.h>

#include "runtime/recorder/perf/registers.h"
#include "runtime/recorder/processes.h"

bool qp_sleeper_snapshot(pid_t tid, unsigned char *buffer, size_t size,
			 struct qp_thread_snapshot *snapshot)
{
	/* "running", or a line that ends with the stack pointer and the program counter. */
	g_autofree char *before = qp_process_file(tid, "syscall");
	g_auto(GStrv) words = g_strsplit(before ? before : "", " ", -1);
	guint count = g_strv_length(words);
	if (count < 3)
		return false;
	uint64_t stack_pointer = g_ascii_strtoull(words[count - 2], NULL, 16);
	// NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
	struct iovec here = { buffer, size }, there = { (void *)stack_pointer, size };
	ssize_t copied = process_vm_readv(tid, &here, 1, &there, 1, 0);
	*snapshot = (struct qp_thread_snapshot){ .pc = g_ascii_strtoull(words[count - 1], NULL, 16),
						 .registers[QP_DWARF_SP] = stack_pointer,
						 .known = 1U << QP_DWARF_SP,
						 .stack = buffer,
						 .stack_size = MAX(copied, 0) };
	g_autofree char *after = qp_process_file(tid, "syscall");
	return g_strcmp0(before, after) == 0;
}
