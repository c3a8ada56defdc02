/* Gives functions their names and source lines: right ones, or none and the reason. */
#pragma once
#include "analyzer/model/functions.h"
#include "common/error.h"

struct qp_symbolizer;

/* Both may be NULL. Fails if the folder or the `nm` listing cannot be read. */
struct qp_symbolizer *qp_symbolizer_create(const char *sysroot, const char *nm_listing,
					   GError **error);
void qp_symbolizer_destroy(struct qp_symbolizer *symbolizer); /* accepts NULL */

/*
 * Sets `name` (demangled, valid UTF-8), and `file` and `line` where there is debug information.
 * With no symbol the name is the address, "0x..", and `unnamed_reason` gives the cause and the
 * remedy, in the same words for all such functions of a module. Cheap to repeat: it tries again
 * only when more has become known of the module since. Returns the name.
 *
 * A plain name that only stands in stacks, and has no figures, gets no line until it has some.
 */
const char *qp_symbolizer_name(struct qp_symbolizer *symbolizer, struct qp_function *function);

/* An instruction, as a sample tells it. */
struct qp_sampled_place {
	struct qp_module *module; /* may be NULL */
	uint64_t bias, function, offset;
};

/* Appends the struct qp_function that holds it, then each that was inlined there, inwards. */
void qp_symbolizer_functions_at(struct qp_symbolizer *symbolizer, struct qp_functions *functions,
				const struct qp_sampled_place *place, GPtrArray *found);

/* From now on, short names are told from this function's name too. It must have been named. */
void qp_symbolizer_list(struct qp_symbolizer *symbolizer, const struct qp_function *function);
/* See qp_short_name(). Valid as long as the symbolizer. */
const char *qp_symbolizer_short_name(struct qp_symbolizer *symbolizer,
				     struct qp_function *function);
/* What text for people calls the function: its short name, unless full ones were asked for. */
const char *qp_symbolizer_label(struct qp_symbolizer *symbolizer, struct qp_function *function);
void qp_symbolizer_use_full_names(struct qp_symbolizer *symbolizer);
bool qp_symbolizer_uses_full_names(const struct qp_symbolizer *symbolizer);
/* The label of a function of which only the name is at hand. The caller frees it. */
char *qp_symbolizer_shorten(struct qp_symbolizer *symbolizer, const char *name);

/* The source line of any offset. `*file` is valid as long as the symbolizer. */
bool qp_symbolizer_line(struct qp_symbolizer *symbolizer, const struct qp_module *module,
			uint64_t offset, const char **file, uint32_t *line);
/* The function that covers any offset, from the binary or its debug file. */
bool qp_symbolizer_function_start(struct qp_symbolizer *symbolizer, const struct qp_module *module,
				  uint64_t offset, uint64_t *start);
/* "cache" or "cache+40": the variable that covers an offset, or NULL. The caller frees it. */
char *qp_symbolizer_variable(struct qp_symbolizer *symbolizer, const struct qp_module *module,
			     uint64_t offset);
/* 0 if the module's binary is not here. */
uint64_t qp_symbolizer_entry_point(struct qp_symbolizer *symbolizer,
				   const struct qp_module *module);

/* By its file's name alone; the kernel's "[vdso]" is one too. */
bool qp_path_is_library(const char *path);
