/* Any bytes as a gmon file. */
#include <stdlib.h>

#include "analyzer/input/traces/gmon_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_auto(qp_gmon_file) file = { 0 };
	if (qp_gmon_file_parse(&file, data, size, NULL) && file.counts->len > size)
		abort();
	return 0;
}
