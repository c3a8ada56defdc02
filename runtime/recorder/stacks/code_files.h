/* The binaries that samples and probes refer to, and the names that the trace keeps for them. */
#pragma once
#include <elfutils/libdw.h>
#include <sys/types.h>

#include "tracepoints/elf/binary.h"

struct qp_code_file {
	char *path;     /* as the process knows it */
	char *location; /* where we opened it */
	uint64_t key;
	struct qp_binary *binary;

	/* The rest is private. */
	Dwarf_CFI *unwind_table;
	const struct qp_unwind_index *index;
	uint64_t index_offset;
	size_t index_rows;
	GHashTable *places; /* offset to struct qp_code_place */
	GHashTable *named;  /* the functions whose names are in the trace */
	struct qp_code_files *files;
};

/* What is known of one instruction. */
struct qp_code_place {
	uint64_t offset;   /* the ELF virtual address */
	uint64_t function; /* the offset of its start; the instruction's own if that is not known */
	Dwarf_Frame *rules; /* how to get to the caller, or NULL */
	bool is_entry;      /* the start of the program, which has no caller */
	bool knows_frame_size;
	uint64_t frame_size; /* qp_prologue_frame_size(), once the unwinder has needed it */
};

struct qp_code_files;

struct qp_code_files *qp_code_files_create(void);
void qp_code_files_destroy(struct qp_code_files *files);

/* Finds or opens the file at `location`, which a process knows as `path`. NULL if it cannot. */
struct qp_code_file *qp_code_files_open(struct qp_code_files *files, const char *location,
					const char *path);
/* For a path of ours, which may be relative or a link. */
struct qp_code_file *qp_code_files_open_here(struct qp_code_files *files, const char *path);
struct qp_code_file *qp_code_files_vdso(struct qp_code_files *files);

/* The load bias, given that the executable part of the file from `in_file` on is at `address`. */
bool qp_code_file_bias(const struct qp_code_file *file, uint64_t address, uint64_t in_file,
		       uint64_t *bias);
struct qp_code_place *qp_code_file_place(struct qp_code_file *file, uint64_t offset);

/* Keeps the function's name for qp_code_files_emit_names(); with NULL, its usual one. */
void qp_code_file_name(struct qp_code_file *file, uint64_t function, const char *name);
/* Those that are new, or all of them again. */
void qp_code_files_emit_names(struct qp_code_files *files, bool again);
