/* The general way from a patched site. It also notices sites that are in for nothing. */
#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/entry/site_hooks.h"
#include "runtime/hooks/names/patching.h"

/* A pause patches the sites out once its hooks have cost about as much as that will. */
#define PAUSED_HOOKS 8192

bool (*qp_site_start_process)(void);

static void act(enum qp_action_kind kind, uintptr_t function, uintptr_t cfa)
{
	if (!qp_gate_page.gate && (!qp_site_start_process() || !qp_gate_page.gate))
		return;
	if (qp_process_gate())
		qp_thread_act(&(struct qp_action){ kind, function, qp_site_sp(cfa),
						   .flags = QP_FRAME_SITE });
	struct qp_thread *thread = qp_self;
	if (!qp_process_gate())
		qp_patching_give_up(function);
	else if (QP_UNLIKELY(QP_LOAD(qp_process.control->patching.is_for_recorder)))
		qp_patching_after_detach();
	if (thread == &qp_no_thread || !QP_LOAD(qp_process.is_paused))
		return;
	if (++thread->paused_hooks % PAUSED_HOOKS == 0)
		qp_patching_give_up(function);
}

void qp_site_enter(uintptr_t function, uintptr_t cfa)
{
	act(QP_ACTION_ENTER, function, cfa);
}

void qp_site_exit(uintptr_t function, uintptr_t cfa)
{
	act(QP_ACTION_EXIT, function, cfa);
}
