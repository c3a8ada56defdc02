/*
 * PROFDIR's file, FOLDER/PID.PROGRAM. A process overwrites only what it wrote itself: an earlier
 * file of that name gets a number added. counts.h has the functions that the wrappers call.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* At start-up, since the program may change its folder. `entry` is the program's entry point. */
bool qp_save_prepare(const char *folder, uintptr_t entry);
/* The program is instrumented, even if it has made no call yet. */
void qp_save_expect_calls(void);
/* While the parent's table is still the present one. */
void qp_save_forget_parent(void);
/* Returns whether there was anything to save. */
bool qp_save_before_sandbox(void);
