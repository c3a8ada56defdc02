/* Any bytes as a QPROF_FILE: its items must come in order of time. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/input/profile_file.h"
#include "tests/fuzz/packed_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	if (write(fd, data, size) != (ssize_t)size)
		abort();
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	struct qp_profile_file *file = qp_profile_file_open(path, NULL);
	for (uint64_t i = 0, time_ns = 0; file && i < qp_profile_file_count(file); i++) {
		struct qp_profile_item item = qp_profile_file_read(file, i);
		if (item.time_ns < time_ns)
			abort();
		time_ns = item.time_ns;
		if (item.kind == QP_PROFILE_ITEM_BATCH)
			account(item.text, item.size);
	}
	qp_profile_file_close(file);
	close(fd);
	return 0;
}
