/* This file is compiled without vector registers: see sites/trampolines.h. */
#include "runtime/hooks/entry/site_hooks.h"

#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/sites/trampolines.h"

QP_SITE_QUICK bool qp_site_is_idle(uintptr_t function, uintptr_t cfa)
{
	(void)function, (void)cfa;
	return qp_gate_page.gate && !__atomic_load_n(qp_gate_page.gate, __ATOMIC_RELAXED);
}

void qp_site_enter(uintptr_t function, uintptr_t cfa)
{
	qp_thread_act(&(struct qp_action){ QP_ACTION_ENTER, function, .sp = cfa - sizeof(cfa) });
}

void qp_site_exit(uintptr_t function, uintptr_t cfa)
{
	qp_thread_act(&(struct qp_action){ QP_ACTION_EXIT, function, .sp = cfa - sizeof(cfa) });
}

QP_SITE_TRAMPOLINE(qp_site_entry_trampoline, qp_site_is_idle, qp_site_enter);
QP_SITE_TRAMPOLINE(qp_site_exit_trampoline, qp_site_is_idle, qp_site_exit);

void qp_site_hooks_init(void)
{
	qp_sites_set_trampolines(qp_site_entry_trampoline, qp_site_exit_trampoline);
}
