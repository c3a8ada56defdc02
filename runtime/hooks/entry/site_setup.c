/* Tells the stubs where to lead. */
#include "runtime/hooks/entry/site_hooks.h"
#include "runtime/hooks/entry/site_shortcuts.h"

void qp_site_hooks_init(bool (*start)(void))
{
	qp_site_start_process = start;
#if defined(__x86_64__)
	qp_sites_set_trampolines(qp_site_entry_shortcut, qp_site_return_shortcut,
				 qp_site_exit_trampoline, qp_site_jump_or_call_trampoline,
				 qp_tail_call);
#else
	qp_sites_set_trampolines(qp_site_entry_trampoline, qp_site_return_trampoline,
				 qp_site_exit_trampoline, qp_site_jump_or_call_trampoline,
				 qp_tail_call);
#endif
}
