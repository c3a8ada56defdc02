/* The binaries that samples and probes refer to, and the names that the trace keeps for them. */
#pragma once
#include <elfutils/libdw.h>
#include <sys/types.h>

#include "tracepoints/elf/binary.h"

struct qp_code_file {
	char *path; /* as the process knows it */
	int handle; /* an O_PATH descriptor, which outlasts its deletion or replacement */
	uint64_t key, inode;
	struct qp_binary *binary;

	/* The rest is private. */
	Dwarf_CFI *unwind_table;
	struct qp_binary *debug_file; /* these two are opened for code that the table lacks */
	Dwarf *dwarf;
	bool looked_for_dwarf, is_go;
	GHashTable *given_names; /* of a stand-in's functions, by their numbers */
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
	uint64_t whole; /* the same, but for a cold part that of the function that it belongs to */
	Dwarf_Frame *rules;    /* how to get to the caller, or NULL */
	bool is_entry;         /* the start of the program, which has no caller */
	bool is_signal_return; /* a signal handler returns here, or to the next byte */
	bool knows_frame_size;
	uint64_t frame_size; /* qp_prologue_frame_size(), once the unwinder has needed it */
};

/* A range of offsets. */
struct qp_extent {
	uint64_t begin, end;
};

static inline bool qp_extent_holds(struct qp_extent extent, uint64_t offset)
{
	return offset >= extent.begin && offset < extent.end;
}

/* What stands for a file where code has none. */
enum qp_stand_in {
	QP_GENERATED_CODE,
	QP_NAMED_GENERATED_CODE,
	QP_UNREADABLE_FILE,
	QP_LEFT_OUT, /* all the functions that a filter leaves out */
	QP_STAND_INS
};

struct qp_code_files;

struct qp_code_files *qp_code_files_create(void);
void qp_code_files_destroy(struct qp_code_files *files);

/* Finds or opens the file at `location`, which a process knows as `path`. NULL if it cannot. */
struct qp_code_file *qp_code_files_open(struct qp_code_files *files, const char *location,
					const char *path);
/* For a path of ours, which may be relative or a link. */
struct qp_code_file *qp_code_files_open_here(struct qp_code_files *files, const char *path);
/* One that was opened under this path while it had this inode, or NULL. */
struct qp_code_file *qp_code_files_find(struct qp_code_files *files, const char *path,
					uint64_t inode);
struct qp_code_file *qp_code_files_vdso(struct qp_code_files *files);
/* It has no binary, and gives its own name to every function in it that was given none. */
struct qp_code_file *qp_code_files_stand_in(struct qp_code_files *files, enum qp_stand_in kind);
/* The number that stands for an offset of the function with that name, the same everywhere. */
uint64_t qp_stand_in_function(struct qp_code_file *stand_in, const char *name);

/* A copy of a path that the kernel shows, without the mark that it adds to a deleted file's. */
char *qp_path_before_deletion(const char *path);

bool qp_code_file_is_instrumented(const struct qp_code_file *file);
/* Whether it opens libraries or starts programs, and so may run code that nobody has looked at. */
bool qp_code_file_loads_other_code(const struct qp_code_file *file);

/* The load bias, given that the executable part of the file from `in_file` on is at `address`. */
bool qp_code_file_bias(const struct qp_code_file *file, uint64_t address, uint64_t in_file,
		       uint64_t *bias);
struct qp_code_place *qp_code_file_place(struct qp_code_file *file, uint64_t offset);
/* Of the function that holds the offset. It is empty if that is not known, and for a PLT stub. */
struct qp_extent qp_code_file_extent(struct qp_code_file *file, uint64_t offset);

/* NULL if the function has none. */
const char *qp_code_file_function_name(const struct qp_code_file *file, uint64_t function);
/* Gives it an interned name in place of its symbol's, for all sources. Call it before they run. */
void qp_code_file_rename(const struct qp_code_file *file, uint64_t function, const char *name);
/* Keeps the function's name for qp_code_files_emit_names(). */
void qp_code_file_define(struct qp_code_file *file, uint64_t function);
/* Those that are new, or all of them again. */
void qp_code_files_emit_names(struct qp_code_files *files, bool again);
