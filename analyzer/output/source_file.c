#include "analyzer/output/source_file.h"

#include <glib.h>
#include <sys/stat.h>

#define LARGEST_SOURCE (64 << 20)

char **qp_source_file_read(const char *file)
{
	struct stat status;
	g_autofree char *text = NULL;
	if (stat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= LARGEST_SOURCE)
		g_file_get_contents(file, &text, NULL, NULL);
	return g_strsplit(text ? text : "", "\n", -1);
}
