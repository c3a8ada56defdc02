/*
 * One binary: what identifies it in a recording, and its functions' names. Those are copied from
 * its file into private memory, so nothing that later becomes of the file matters. Only the
 * registry (modules.h) changes a module, under its lock.
 */
#pragma once
#include "runtime/hooks/names/image.h"
#include "runtime/hooks/sites/sites.h"
#include "tracepoints/packed/format.h"
#include "tracepoints/symbols/elf_file.h"

/* What the binary is, in whatever place it is loaded. */
struct qp_identity {
	uint64_t key;
	bool is_program;
	/* To tell whether a file is the one that was loaded. */
	uint64_t segments_hash;
	size_t build_id_size, build_id_offset;
	char build_id[2 * 64 + 1];            /* in hexadecimal */
	char description[QP_PACKED_MAX_TEXT]; /* the build ID, a space and the path */
};

struct qp_module {
	struct qp_module *next;
	/* Where it is loaded, or last was. */
	struct qp_range range;
	uintptr_t bias, eh_frame_header;
	const struct link_map *link_map;
	bool is_loaded;
	bool is_instrumented;
	struct qp_sites *sites; /* NULL if it has none, or is not loaded */
	bool has_listed_sites;  /* see patching.h */
	bool is_initial;        /* it was there before this library first ran */

	uint32_t emitted_era;
	uint32_t asked_session; /* in which the recorder was last asked for its verdicts */

	/* The registry's own. */
	uint64_t fingerprint;
	uint32_t checked_at, retired_at;
	bool awaits_notice, is_listed, is_settled, is_referred_to, is_pinned;

	bool has_names;
	uint32_t name_readers;
	struct qp_elf_names names;
	struct qp_descriptor kept_file;

	struct qp_identity identity;
};

/* Without `may_open`, it makes no system call, and a relative path stays so. */
void qp_identity_init(struct qp_identity *identity, const struct qp_image *image,
		      bool is_instrumented, bool may_open);
const char *qp_identity_path(const struct qp_identity *identity);

/* The binary is loaded. It counts as instrumented if it has any. */
void qp_module_read_sites(struct qp_module *module, const struct qp_image *image);

/* The binary is loaded. It is left without names if its file is gone, or is another by now. */
void qp_module_read_names(struct qp_module *module);
/* False if a hook is still reading them. No new one will. */
bool qp_module_drop_names(struct qp_module *module);

/*
 * Instead of reading the names. Once a library is deleted or replaced, only root can reach it
 * through its mapping, so the process keeps a few open for a recorder that may attach.
 */
void qp_module_keep_file(struct qp_module *module);
void qp_module_close_file(struct qp_module *module);

/* NULL if the module has none. Otherwise they last until they are given back. Neither waits. */
const struct qp_elf_names *qp_module_borrow_names(struct qp_module *module);
void qp_module_return_names(struct qp_module *module);
