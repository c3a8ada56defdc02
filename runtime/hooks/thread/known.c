#include "runtime/hooks/thread/known.h"

#include "runtime/hooks/names/drops.h"
#include "runtime/hooks/names/labels.h"
#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/names/patterns.h"

void qp_known_forget(struct qp_thread *thread)
{
	for (uint32_t i = 0; i < thread->known_count; i++)
		thread->known[thread->known_at[i]] = (struct qp_known){ 0 };
	thread->known_count = thread->slot_count = 0;
	thread->event_module = NULL;
}

void qp_known_undefine(struct qp_thread *thread)
{
	for (uint32_t i = 0; i < thread->known_count; i++) {
		struct qp_known *known = &thread->known[thread->known_at[i]];
		known->quick = known->is_hidden ? QP_QUICK_HIDE : QP_QUICK_NOTHING;
		known->slot_plus_one = 0;
	}
	thread->slot_count = 0;
}

struct qp_known *qp_known_get(struct qp_thread *thread, uintptr_t function)
{
	struct qp_known *known = qp_known_probe(thread, function);
	if (known->function)
		return known;
	if (thread->known_count == QP_PACKED_SLOTS) {
		qp_known_forget(thread);
		known = qp_known_probe(thread, function);
	}
	struct qp_verdict verdict = qp_patterns_judge(thread->settings, function);
	struct qp_module *module = NULL;
	if (QP_LOAD(qp_process.has_sites) && !qp_labels_text(function)) {
		module = qp_modules_find(function);
		verdict.is_hidden |= qp_drops_has(module, function);
	}
	const struct qp_sites *sites = module ? QP_LOAD(module->sites) : NULL;
	thread->known_at[thread->known_count++] = (uint16_t)(known - thread->known);
	*known = (struct qp_known){
		.function = function,
		.quick = verdict.is_hidden ? QP_QUICK_HIDE : QP_QUICK_NOTHING,
		.is_hidden = verdict.is_hidden,
		.is_timed = verdict.slow_ns || verdict.late_ns,
		.is_kept = verdict.is_kept,
		.entry_repeats = sites && qp_sites_entry_repeats(sites, function),
	};
	return known;
}
