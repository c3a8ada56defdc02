/* Finds a function in the table of sites. */
#include "runtime/hooks/sites/segments.h"
#include "runtime/hooks/sites/sites.h"

/* A loop that needs no prologue before it is small. */
#define MAX_LOOP_SIZE 1024

const struct qp_site *qp_sites_of_function(const struct qp_sites *sites, uintptr_t function,
					   size_t *count)
{
	size_t first = 0;
	for (size_t end = sites->count; first < end;) {
		size_t middle = first + (end - first) / 2;
		if (sites->sites[middle].function < function)
			first = middle + 1;
		else
			end = middle;
	}
	*count = 0;
	while (first + *count < sites->count && sites->sites[first + *count].function == function)
		++*count;
	return &sites->sites[first];
}

bool qp_sites_entry_repeats(const struct qp_sites *sites, uintptr_t function)
{
	size_t count;
	const struct qp_site *next = qp_sites_of_function(sites, function, &count);
	next += count;
	size_t size = QP_MIN(qp_segments_room(sites->segments, function, PF_R), MAX_LOOP_SIZE);
	/* The last instruction is read with the bytes that follow it. */
	if (next < sites->sites + sites->count)
		size = QP_MIN(size, next->function - function + QP_SITE_MAX_SIZE);
	return count && qp_site_may_be_in_loop(next - 1, (const uint8_t *)function, size);
}
