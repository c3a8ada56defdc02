/* The compiler's hooks, for the library's own use. */
#pragma once

void qp_hook_enter(void *function, void *call_site);
void qp_hook_exit(void *function, void *call_site);
