/* Reads a loaded binary's tables for exceptions. The unwinder's own search can take a lock. */
#pragma once
#include <stdint.h>

/* What a function does when an exception passes, by its tables. Each includes the one before. */
enum qp_handling {
	QP_HANDLES_NOTHING,
	QP_MAY_CLEAN_UP,
	QP_MAY_CATCH,
};

/* QP_MAY_CATCH if the tables cannot be read. */
enum qp_handling qp_eh_frame_handling(uintptr_t function);
