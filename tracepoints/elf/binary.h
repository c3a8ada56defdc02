/* The build ID and function symbols of one ELF file, through libelf. */
#pragma once
#include <stdint.h>

#include "common/error.h"
#include "tracepoints/symbols/elf_file.h"

struct qp_binary;

/* Refuses anything but a regular ELF file, without blocking. */
struct qp_binary *qp_binary_open(const char *path, GError **error);
void qp_binary_close(struct qp_binary *binary);
typedef struct qp_binary qp_binary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_binary, qp_binary_close)

/* In hexadecimal; NULL if the file has none. */
const char *qp_binary_build_id(const struct qp_binary *binary);
/* qp_module_key() of the build ID; 0 if the file has none. */
uint64_t qp_binary_key(const struct qp_binary *binary);
/* The key by which the hooks know the binary: that one, or else one of its content. */
uint64_t qp_binary_recorded_key(const struct qp_binary *binary);

/* The functions of .symtab, .gnu_debugdata, .dynsym and Go's table, one an offset, in order. */
const struct qp_binary_symbol *qp_binary_functions(struct qp_binary *binary, size_t *count);
/* The function that covers the offset, or NULL. */
const struct qp_binary_symbol *qp_binary_function_at(struct qp_binary *binary, uint64_t offset);
/* The same for a variable. */
const struct qp_binary_symbol *qp_binary_variable_at(struct qp_binary *binary, uint64_t offset);
/* Given the start of a `.cold` part, that of its function. Any other start is returned as it is. */
uint64_t qp_binary_whole_function(struct qp_binary *binary, uint64_t start);
/* Where the offset lies in the file, as uprobes want it. */
bool qp_binary_file_offset(const struct qp_binary *binary, uint64_t offset, uint64_t *in_file);

bool qp_binary_read(const struct qp_binary *binary, uint64_t in_file, void *bytes, size_t size);
/* Whether there is a section of that name, and where it lies. */
bool qp_binary_section(const struct qp_binary *binary, const char *name, uint64_t *offset,
		       uint64_t *size);
/* Whether it has the section .debug_PART, compressed or not. */
bool qp_binary_has_dwarf(const struct qp_binary *binary, const char *part);

bool qp_binary_is_static(const struct qp_binary *binary);
bool qp_binary_is_stripped(const struct qp_binary *binary);
/* Whether the file calls the symbol and expects another file to define it. */
bool qp_binary_imports(const struct qp_binary *binary, const char *name);

/* Whether it was built with `qprof cc`. */
bool qp_binary_has_sites(const struct qp_binary *binary);

/* For the reader that the hooks use. Valid until the binary is closed. */
struct qp_elf_file qp_binary_borrow_file(const struct qp_binary *binary);
/* libelf's handle, for libdw. Valid until the binary is closed. */
struct Elf *qp_binary_borrow_elf(const struct qp_binary *binary);
