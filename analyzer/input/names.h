/* The names of system calls and interrupts, which records share and compare by address. */
#pragma once

/* One lasting copy of each text. Accepts NULL. */
const char *qp_names_intern(const char *text);
