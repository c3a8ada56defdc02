/* A compiler, as it describes itself. Its name says too little: `cc` may be any, for any machine.
 */
#pragma once
#include "runtime/compiler/cc/arguments.h"

enum qp_machine {
	QP_MACHINE_OTHER,
	QP_MACHINE_X86_64,
	QP_MACHINE_AARCH64,
};

struct qp_compiler {
	const char *name;
	bool is_clang, is_clang_14; /* or later; otherwise it is GCC */
	enum qp_machine machine;
	bool has_glibc;
};

bool qp_compiler_identify(struct qp_compiler *compiler, const char *name,
			  const struct qp_arguments *arguments, GError **error);
/* Whether the libqprof.so that lies beside this program suits what it compiles. */
bool qp_compiler_is_native(const struct qp_compiler *compiler);
/* A libqprof.so in a folder of -L or among the compiler's own libraries, or NULL. Free it. */
char *qp_compiler_find_library(const struct qp_compiler *compiler,
			       const struct qp_arguments *arguments);
