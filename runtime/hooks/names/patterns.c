#include "runtime/hooks/names/patterns.h"

#include "runtime/hooks/names/labels.h"
#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/process/process.h"

struct qp_verdict qp_patterns_judge(const struct qp_settings *settings, uintptr_t function)
{
	struct qp_patterns patterns = qp_settings_patterns(settings);
	if (qp_patterns_are_empty(patterns))
		return (struct qp_verdict){ 0 };
	struct qp_subject subject = { .label = qp_labels_text(function) };
	struct qp_module *module = subject.label ? NULL : qp_modules_find(function);
	if (module) {
		subject.path = module->path;
		subject.names = qp_symbols_find(module->symbols, function - module->bias).name;
	}
	return qp_patterns_apply(patterns, subject, &qp_process.control->matched);
}
