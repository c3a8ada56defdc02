/* What a loaded binary's program headers say about an address. */
#pragma once
#include "runtime/hooks/sites/sites.h"

static inline struct qp_range qp_segment_range(struct qp_segments segments,
					       const Elf64_Phdr *header)
{
	uintptr_t begin = segments.bias + header->p_vaddr;
	return (struct qp_range){ begin, begin + header->p_memsz };
}

/* The bytes from there to the end of a loaded segment that has all of `flags`, or 0. */
static inline size_t qp_segments_room(struct qp_segments segments, uintptr_t address,
				      Elf64_Word flags)
{
	for (size_t i = 0; i < segments.count; i++) {
		const Elf64_Phdr *header = &segments.headers[i];
		struct qp_range range = qp_segment_range(segments, header);
		if (header->p_type == PT_LOAD && (header->p_flags & flags) == flags &&
		    qp_range_has(range, address))
			return range.end - address;
	}
	return 0;
}
