#include "runtime/hooks/names/patterns.h"

#include "runtime/hooks/names/labels.h"
#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/process/process.h"
#include "runtime/hooks/process/shared.h"

static bool has_details(const struct qp_settings *settings)
{
	return QP_LOAD(settings->flags) & QP_RECORDING_DETAILED_PATTERNS;
}

static bool find_verdict(const struct qp_module *module, uint64_t offset,
			 struct qp_verdict *verdict)
{
	struct qp_control *control = qp_process.control;
	return QP_LOAD(control->has_verdicts) &&
	       qp_verdicts_find(qp_control_verdicts(control), module->identity.key, offset,
				verdict);
}

static bool is_first_request(struct qp_module *module)
{
	uint32_t session = QP_LOAD(qp_process.control->session);
	return __atomic_exchange_n(&module->asked_session, session, __ATOMIC_RELAXED) != session;
}

/* If the recorder has not judged the module yet, it is told. */
static bool ask_recorder(struct qp_module *module, uint64_t offset, struct qp_verdict *verdict)
{
	if (find_verdict(module, offset, verdict))
		return true;
	if (is_first_request(module))
		QP_ADD(qp_process.control->unjudged_modules, 1);
	return false;
}

static struct qp_verdict judge_in(struct qp_module *module, const struct qp_settings *settings,
				  uint64_t offset)
{
	struct qp_control *control = qp_process.control;
	struct qp_verdict verdict;
	if (settings == &control->settings &&
	    (!QP_LOAD(module->has_names) || has_details(settings)) &&
	    ask_recorder(module, offset, &verdict))
		return verdict;
	const struct qp_elf_names *names = qp_module_borrow_names(module);
	const struct qp_binary_symbol *symbol = names ? qp_elf_names_find(names, offset) : NULL;
	struct qp_pattern_input input = { .names = symbol ? symbol->names : NULL,
					  .path = qp_identity_path(&module->identity) };
	verdict = qp_patterns_apply(qp_settings_patterns(settings), input, &control->matched);
	if (names)
		qp_module_return_names(module);
	return verdict;
}

struct qp_verdict qp_patterns_judge(const struct qp_settings *settings, uintptr_t function)
{
	struct qp_patterns patterns = qp_settings_patterns(settings);
	if (qp_patterns_are_empty(patterns))
		return (struct qp_verdict){ 0 };
	struct qp_pattern_input input = { .label = qp_labels_text(function) };
	struct qp_module *module = input.label ? NULL : qp_modules_find(function);
	return module ? judge_in(module, settings, function - module->bias)
		      : qp_patterns_apply(patterns, input, &qp_process.control->matched);
}

struct qp_verdict qp_patterns_judge_in(struct qp_module *module, const struct qp_settings *settings,
				       uintptr_t function)
{
	return qp_patterns_are_empty(qp_settings_patterns(settings))
		       ? (struct qp_verdict){ 0 }
		       : judge_in(module, settings, function - module->bias);
}

/* A module that the recorder could not judge is not waited for a second time. */
static bool has_new_request(void)
{
	struct qp_verdict verdict;
	bool has_any = false;
	qp_modules_lock();
	for (struct qp_module *module = NULL; (module = qp_modules_next_instrumented(module));)
		has_any |= !find_verdict(module, 0, &verdict) && is_first_request(module);
	qp_modules_unlock();
	return has_any;
}

void qp_patterns_request_verdicts(bool is_start)
{
	struct qp_control *control = qp_process.control;
	if (!QP_LOAD(control->session) || !has_details(&control->settings) || !has_new_request())
		return;
	if (is_start || !qp_is_real_time())
		qp_shared_await_verdicts();
	else
		QP_ADD(control->unjudged_modules, 1);
}
