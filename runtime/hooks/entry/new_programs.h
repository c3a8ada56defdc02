/* What every way of starting another program has in common. */
#pragma once

/* Leaves a note if a program that is started with this environment will not be recorded. */
void qp_new_program_check(char *const *environment);
