/* Reads a source file that debug information names, which may be anything or nothing here. */
#pragma once

/* Its lines, or none unless it is a regular file of a sane size. Free them with g_strfreev(). */
char **qp_source_file_read(const char *file);
