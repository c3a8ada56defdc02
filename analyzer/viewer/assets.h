/* The page's files, which are part of the binary. The list is `qp_assets`. */
#pragma once
#include "common/loops.h"

struct qp_asset {
	const char *name, *text;
};

/* NULL if there is none of that name. */
const char *qp_asset_text(const char *name);

#define QP_ASSET(symbol, name, path)                                                               \
	__asm__(".pushsection .rodata\n" #symbol "_text: .incbin \"" path "\"\n"                   \
		".byte 0\n.popsection");                                                           \
	extern const char symbol##_text[] __attribute__((visibility("hidden")));                   \
	static const struct qp_asset symbol = { name, symbol##_text };                             \
	QP_REGISTER(qp_assets, symbol)
