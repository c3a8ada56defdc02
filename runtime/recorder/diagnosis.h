/* Finds in a program's file why libqprof.so gets no call from it. */
#pragma once
#include "runtime/recorder/program.h"

/* Whether the loader preloads libqprof.so into it, or into its interpreter. */
bool qp_program_takes_hooks(const char *path);

/*
 * Both give the cause and the remedy, to be freed, or NULL if the files show none. For a script or
 * a wrapper such as `env`, the programs that its words name are looked at.
 */
char *qp_diagnose_command(const struct qp_program *program);
char *qp_diagnose_process(pid_t pid);
