/* Names that are shared and compared by address: of system calls, interrupts and functions. */
#pragma once

/* One lasting copy of each text. Accepts NULL. */
const char *qp_names_intern(const char *text);
