/* Tells the stubs where to lead. */
#include "runtime/hooks/entry/site_hooks.h"
#include "runtime/hooks/entry/site_shortcuts.h"
#include "runtime/hooks/sites/tail_sleds.h"

void qp_site_hooks_init(bool (*start)(void))
{
	qp_site_start_process = start;
	qp_sites_set_tail_trampoline(qp_tail_call);
#if defined(__x86_64__)
	qp_sites_set_trampolines(qp_site_entry_shortcut, qp_site_return_shortcut,
				 qp_site_exit_trampoline, qp_site_jump_or_call_trampoline);
#else
	qp_sites_set_trampolines(qp_site_entry_trampoline, qp_site_return_trampoline,
				 qp_site_exit_trampoline, qp_site_jump_or_call_trampoline);
#endif
}
