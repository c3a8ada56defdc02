#include "runtime/hooks/names/patching.h"

#include <linux/membarrier.h>

#include "runtime/hooks/names/drops.h"
#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/names/patterns.h"
#include "runtime/hooks/process/patch_lock.h"

/* A recorder that lives gives a sign more often than this. */
#define SILENCE_NS (100 * QP_MS)

/* Under the registry's lock. An unload kept some binaries from being patched. */
static bool is_unfinished;

/* What a forked child takes over. */
static struct {
	uint32_t lock_count_before;
	uint32_t is_in, was_in, restarts, epoch, is_for_recorder;
	bool is_settled; /* nobody was patching at the fork */
} inherited;

static struct qp_patch_state *state(void)
{
	return &qp_process.control->patching;
}

static bool is_recording(void)
{
	const struct qp_control *control = qp_process.control;
	return (QP_LOAD(control->session) && !QP_LOAD(control->paused)) ||
	       (control->own_route != QP_ROUTE_NONE && !QP_LOAD(qp_process.is_paused));
}

static bool has_any_route(void)
{
	return QP_LOAD(qp_process.control->session) || qp_process.control->own_route;
}

/* The sites of a function come one after the other, so it is judged once in each pass. */
struct choice {
	struct qp_module *module;
	uintptr_t function;
	enum qp_site_goal goal;
};

static enum qp_site_goal choose_wanted(const struct qp_site *site, void *data)
{
	struct choice *choice = data;
	if (site->function == choice->function)
		return choice->goal;
	const struct qp_control *control = qp_process.control;
	const struct qp_settings *settings =
		QP_LOAD(control->session) ? &control->settings : &qp_process.environment.settings;
	bool is_out = qp_drops_has(choice->module, site->function) ||
		      qp_patterns_judge_in(choice->module, settings, site->function).is_hidden;
	choice->function = site->function;
	return choice->goal = is_out ? QP_SITE_OFF : QP_SITE_ON;
}

static enum qp_site_goal choose_given(const struct qp_site *site, void *goal)
{
	(void)site;
	return *(const enum qp_site_goal *)goal;
}

/* With the state locked, as are the next two. */
static void bring_in_line(struct qp_module *module)
{
	const struct qp_sites *sites = module->sites;
	/* The way back in takes one write from there, and three from a site as it was built. */
	enum qp_site_goal out = has_any_route() ? QP_SITE_OFF : QP_SITE_AS_BUILT;
	if (!state()->is_in)
		qp_sites_apply(sites, sites->sites, sites->count, choose_given, &out);
	else if (qp_sites_apply(sites, sites->sites, sites->count, choose_wanted,
				&(struct choice){ .module = module }))
		qp_process_note(QP_NOTE_UNPATCHED);
}

static void bring_all_in_line(void)
{
	is_unfinished = state()->unloads_under_way;
	for (struct qp_module *module = NULL;
	     !is_unfinished && (module = qp_modules_next_with_sites(module));)
		if (module->has_listed_sites)
			bring_in_line(module);
}

static void patch_in(void)
{
	if (state()->is_in)
		return;
	QP_ADD(state()->restarts, state()->was_in);
	state()->is_in = state()->was_in = true;
	bring_all_in_line();
}

static void lock(void)
{
	qp_modules_lock();
	qp_patch_lock();
}

static bool try_lock(void)
{
	qp_modules_lock();
	if (qp_patch_try_lock())
		return true;
	qp_modules_unlock();
	return false;
}

static void unlock(void)
{
	qp_patch_unlock();
	qp_modules_unlock();
}

static void list(struct qp_module *module)
{
	module->has_listed_sites = true;
	if (!qp_patch_list(module->sites, module->identity.key))
		QP_STORE(state()->has_unlisted_binary, true);
}

void qp_patching_after_load(void)
{
	static bool is_registered;
	if (!QP_LOAD(qp_process.has_sites))
		return;
	lock();
	/* A recorder's barrier reaches only a process that asked for it. That is quickest now. */
	if (!is_registered) {
		qp_syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED);
		qp_syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
		is_registered = true;
		qp_process_announce();
	}
	if (is_recording())
		patch_in();
	for (struct qp_module *module = NULL; (module = qp_modules_next_with_sites(module));) {
		if (module->has_listed_sites)
			continue;
		list(module);
		if (state()->is_in)
			bring_in_line(module);
	}
	unlock();
}

static bool is_active(void)
{
	return QP_LOAD(qp_process.has_sites) && qp_gate_page.gate;
}

void qp_patching_before_unload(void)
{
	if (!is_active())
		return;
	lock();
	state()->unloads_under_way++;
	unlock();
}

void qp_patching_after_unload(void)
{
	if (!is_active())
		return;
	lock();
	/* It is 0 if a destructor forked this process, or loaded the first sites. */
	state()->unloads_under_way -= state()->unloads_under_way > 0;
	if (is_unfinished)
		bring_all_in_line();
	unlock();
}

void qp_patching_before_fork(void)
{
	if (!is_active())
		return;
	inherited.lock_count_before = QP_LOAD(state()->lock_count);
	inherited.is_settled = !QP_LOAD(state()->lock);
}

void qp_patching_leave_parent(void)
{
	const struct qp_patch_state *parents = state();
	inherited.is_in = parents->is_in;
	inherited.was_in = parents->was_in;
	inherited.restarts = parents->restarts;
	inherited.epoch = parents->epoch;
	inherited.is_for_recorder = parents->is_for_recorder;
	inherited.is_settled &= !QP_LOAD(parents->lock) &&
				QP_LOAD(parents->lock_count) == inherited.lock_count_before;
}

void qp_patching_after_fork(void)
{
	if (!QP_LOAD(qp_process.has_sites))
		return;
	lock();
	state()->is_in = inherited.is_in;
	state()->was_in = inherited.was_in;
	state()->restarts = inherited.restarts;
	state()->epoch = inherited.epoch;
	state()->is_for_recorder = inherited.is_for_recorder;
	qp_drops_publish();
	for (struct qp_module *module = NULL; (module = qp_modules_next_with_sites(module));)
		if (module->has_listed_sites)
			list(module);
	if (is_recording())
		patch_in();
	if ((!inherited.is_settled || is_unfinished) && state()->was_in)
		bring_all_in_line();
	inherited.is_settled = false;
	unlock();
}

void qp_patching_prepare_to_record(void)
{
	if (!is_active() || !has_any_route())
		return;
	lock();
	patch_in();
	unlock();
}

void qp_patching_after_detach(void)
{
	if (QP_LOAD(qp_process.control->session) ||
	    !QP_SWAP_IF(state()->is_for_recorder, true, false) || qp_is_real_time())
		return;
	lock();
	bring_all_in_line();
	unlock();
}

/* With the state locked. */
static void patch_out_one(struct qp_module *module, uintptr_t function)
{
	const struct qp_sites *sites = module ? module->sites : NULL;
	size_t count = 0;
	const struct qp_site *first = sites ? qp_sites_of_function(sites, function, &count) : NULL;
	if (count)
		qp_sites_apply(sites, first, count, choose_given,
			       &(enum qp_site_goal){ QP_SITE_OFF });
}

/* A recorder that is alive patches out by itself, at a suspension and at a detach. */
bool qp_patching_may_give_up(void)
{
	const struct qp_control *control = qp_process.control;
	if (qp_is_sandboxed())
		return false;
	if (!has_any_route())
		return qp_process_now_ns() > QP_LOAD(control->heartbeat_ns) + SILENCE_NS;
	return QP_LOAD(qp_process.is_paused) && !is_recording();
}

void qp_patching_give_up(uintptr_t function)
{
	if (!qp_patching_may_give_up())
		return;
	struct qp_module *module = qp_modules_find(function);
	if (!try_lock())
		return;
	if (qp_patching_may_give_up()) {
		state()->is_in = false;
		if (qp_is_real_time())
			patch_out_one(module, function);
		else
			bring_all_in_line();
	}
	unlock();
}

void qp_patching_drop(struct qp_module *module, uintptr_t function)
{
	/* Writing to code takes a lock in the kernel, which the recorder may hold. */
	bool leaves_it = QP_LOAD(qp_process.control->session) &&
			 QP_LOAD(state()->recorder_can_patch) && qp_is_real_time();
	bool is_done = false;
	if (!leaves_it && !qp_is_sandboxed() && try_lock()) {
		is_done = !state()->unloads_under_way;
		is_unfinished |= !is_done;
		if (is_done)
			patch_out_one(module, function);
		unlock();
	}
	if (!is_done)
		QP_ADD(state()->requests, 1);
}
