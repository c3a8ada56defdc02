/* The files of a program, in the order in which the dynamic linker searches them. */
#pragma once
#include "runtime/recorder/stacks/address_spaces.h"

/* Of struct qp_code_file, the program first. It is empty if that is no ELF file. */
GPtrArray *qp_libraries_of(struct qp_address_spaces *spaces, const struct qp_source_target *target);
