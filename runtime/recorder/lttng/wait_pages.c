#include "runtime/recorder/lttng/wait_pages.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/files.h"
#include "common/loops.h"

/* The kernel grants a write lease only on a file that nobody else has open or mapped. */
static bool is_unused(int folder, const char *name)
{
	int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	bool unused = fd >= 0 && fcntl(fd, F_SETLEASE, F_WRLCK) == 0;
	qp_close(&fd);
	return unused;
}

static GPtrArray *list_unused(int folder)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	struct dirent **entries = NULL;
	int count = scandirat(folder, ".", &entries, NULL, NULL);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		if (g_str_has_prefix(name, "lttng-ust-wait-") && is_unused(folder, name))
			g_ptr_array_add(names, g_strdup(name));
		free(entries[i]);
	}
	free((void *)entries);
	return names;
}

void qp_wait_pages_note(struct qp_wait_pages *pages)
{
	pages->folder = open("/dev/shm", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	pages->leftover = list_unused(pages->folder);
}

void qp_wait_pages_sweep(struct qp_wait_pages *pages)
{
	g_autoptr(GPtrArray) unused = list_unused(pages->folder);
	QP_FOR_EACH(char, name, unused)
		if (!g_ptr_array_find_with_equal_func(pages->leftover, name, g_str_equal, NULL))
			unlinkat(pages->folder, name, 0);
	g_ptr_array_unref(pages->leftover);
	qp_close(&pages->folder);
}
