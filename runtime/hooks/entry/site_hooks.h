/* The hooks that patched sites call. */
#pragma once

/* Before the first binary is registered. */
void qp_site_hooks_init(void);
