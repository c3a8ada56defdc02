/* Finds a binary's separate debug file on this machine, where gdb would, and only the right one. */
#pragma once
#include "tracepoints/elf/binary.h"

/* Any of the strings may be NULL. */
struct qp_debug_request {
	const char *path, *build_id; /* of the binary */
	const char *link;            /* .gnu_debuglink */
	uint32_t link_crc;
};

/* `roots` ends with NULL. Returns NULL if there is none. */
struct qp_binary *qp_debug_file_open(const struct qp_debug_request *request,
				     const char *const *roots);
/* The same for a binary of this machine. */
struct qp_binary *qp_debug_file_of(const struct qp_binary *binary, const char *path);
/* Whether the text may be used as a build ID in a path or a URL. */
bool qp_is_build_id(const char *text);
