/* Reads the size of a function's frame from its first instructions. */
#pragma once
#include <stdint.h>

/* A guess, and 0 for a small frame or an address that is no code. */
uintptr_t qp_prologue_frame_size(uintptr_t function);
