/* How a binary lists its patchable sites. No list needs a relocation of code. */
#pragma once
#include <stdint.h>

enum qp_site_kind {
	QP_SITE_ENTRY,
	QP_SITE_RETURN,
	QP_SITE_TAIL_CALL,
	/* A tail call that becomes a plain call and a return, if the hooks say so. */
	QP_SITE_JUMP_OR_CALL,
};

/* What `qprof cc` writes for GCC. Each address is relative to the field that holds it. */
#define QP_OWN_SITES_SECTION "qprof_sites"
#define QP_OWN_SITES_VERSION 1

struct qp_own_site {
	int32_t address, function;
	uint8_t kind, version, unused[2];
};

/* What LLVM writes, for Clang and Rust. From this version on, its addresses are relative too. */
#define QP_XRAY_SITES_SECTION "xray_instr_map"
#define QP_XRAY_SITES_VERSION 2
/* Its first three kinds are those above. */
#define QP_XRAY_ENTRY_WITH_ARGUMENT 3

struct qp_xray_site {
	int64_t address, function;
	uint8_t kind, is_always_instrumented, version, unused[13];
};

/*
 * What -fpatchable-function-entry writes: the address of each function's first no-op, which the
 * loader relocates. With that option, XRay lists no entries and puts a second no-op in their place.
 */
#define QP_PATCHABLE_ENTRIES_SECTION "__patchable_function_entries"

/*
 * What follows the call in the plain form of GCC's tail call: `leave` with a needless prefix, and
 * `sub sp, x29, 0`. No compiler writes either, so a return address shows that it is one of these.
 * Valgrind knows this prefix there, but not 0x48.
 */
#define QP_PLAIN_FORM_END_X86_64 0xc940
#define QP_PLAIN_FORM_END_AARCH64 0xd10003bf
