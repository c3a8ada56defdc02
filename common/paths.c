#include "common/paths.h"

#include <glib.h>

char *qp_path_in_bin(const char *name)
{
	g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(program ? program : "");
	return g_canonicalize_filename(name, program ? folder : NULL);
}

char *qp_path_in_lib(const char *name)
{
	g_autofree char *relative = g_build_filename(QPROF_LIB_FROM_BIN, name, NULL);
	return qp_path_in_bin(relative);
}
