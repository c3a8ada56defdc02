/* Any bytes as a batch: decoded, and folded as a root recorder would fold a program's. */
#include <stdlib.h>

#include "tests/fuzz/packed_input.h"
#include "tracepoints/packed/fold.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct qp_fold fold;
	uint64_t rate = 0;
	account((const char *)data, size);
	qp_packed_end_ns(data, size);
	size_t folded = qp_fold(&fold, data, size, 1000, &rate);
	if (folded > size)
		abort();
	account((const char *)fold.output, folded);
	return 0;
}
