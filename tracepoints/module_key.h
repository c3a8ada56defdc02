/* A binary's identity in 64 bits, the same in the hooks, the recorder and the analyzer. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* FNV-1a, and never 0. The bytes are the build ID, or else from the file's content or its path. */
static inline uint64_t qp_module_key(const void *bytes, size_t size)
{
	uint64_t key = UINT64_C(0xcbf29ce484222325);
	for (size_t i = 0; i < size; i++)
		key = (key ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
	return key ? key : 1;
}
