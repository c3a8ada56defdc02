/* Finds a frame pointer that the kernel did not tell, from how the function makes its frame. */
#pragma once
#include "runtime/recorder/stacks/code_files.h"

/* Its distance from the stack pointer, unless the function has moved that since, as by alloca. */
uint64_t qp_prologue_frame_size(const struct qp_code_file *file, const struct qp_code_place *place);
