/* Keeps users' text (symbols, thread names, paths) from acting on a terminal. */
#pragma once

/* Valid UTF-8, with control characters written as \xNN. The caller frees it. */
char *qp_text_printable(const char *text);
