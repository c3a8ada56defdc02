/* PROFDIR's file. */
#pragma once
#include "runtime/hooks/gmon/table.h"

/* Writes FOLDER/PID.PROGRAM, or says on standard error why it cannot. Block signals first. */
void qp_counts_write_file(const struct qp_counts *counts, const char *folder);
