/*
 * Reads the function names of a binary that runs on this machine, without libelf, malloc() or a
 * mapping of the file. The file may hold anything, and may change while it is read.
 */
#pragma once
#include <sys/stat.h>

#include "tracepoints/symbols/function_table.h"

struct qp_elf_file {
	int fd;
	struct stat status;
	/* True if it read all of the bytes. */
	bool (*read)(int fd, void *bytes, size_t size, uint64_t offset);
	const struct qp_allocator *allocator;
};

struct qp_elf_names {
	struct qp_function_table functions;
	void *memory; /* holds the symbols and their strings */
	size_t size;
};

/*
 * The key of a binary that has no build ID, or 0. It costs the same for any size: a small file is
 * hashed whole, and a large one by its two ends and the time when it was written.
 */
uint64_t qp_elf_file_content_key(const struct qp_elf_file *file);

/*
 * Also names the stubs whose address stands for a function: those of a program that is not
 * position-independent, and those of functions that are chosen at load time (`target_clones`).
 * With false, `names` is left empty.
 */
bool qp_elf_names_init(struct qp_elf_names *names, const struct qp_elf_file *file);
void qp_elf_names_deinit(struct qp_elf_names *names, const struct qp_allocator *allocator);

/* The function that starts exactly at the offset, or NULL. */
struct qp_binary_symbol *qp_elf_names_find(const struct qp_elf_names *names, uint64_t offset);
