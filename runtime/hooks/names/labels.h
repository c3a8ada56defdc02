/* The names of blocks, tags, marks and counters. Each is kept once; its address stands for it. */
#pragma once
#include <stdint.h>

#define QP_MAX_LABEL 255
#define QP_LABEL_OVERFLOW "(too many names)"

/* 0 if there is no memory. Past the limit, all new names become QP_LABEL_OVERFLOW. */
uintptr_t qp_labels_intern(const char *name);
/* NULL if the address is a function's. */
const char *qp_labels_text(uintptr_t address);
