#include "analyzer/store/reader.h"

#include "analyzer/input/traces/traces.h"
#include "analyzer/store/selection.h"

void qp_reader_clear(struct qp_reader *reader)
{
	g_clear_pointer(&reader->paths, g_strfreev);
	g_clear_pointer(&reader->sysroot, g_free);
	g_clear_pointer(&reader->symbols, g_free);
	g_clear_pointer(&reader->program, g_free);
	qp_selection_clear(&reader->selection);
	g_clear_pointer(&reader->symbolizer, qp_symbolizer_destroy);
}

bool qp_reader_read(const struct qp_reader *reader, struct qp_pass *pass, GError **error)
{
	struct qp_traces_request request = {
		.paths = pass->paths ? pass->paths : (const char *const *)reader->paths,
		.parallel = pass->parallel,
		.show_progress = true,
		.symbolizer = reader->symbolizer,
		.program = reader->program,
	};
	pass->input = qp_input_create(&reader->selection, pass->prepare, pass->data);
	qp_input_use_symbolizer(pass->input, reader->symbolizer);
	if (!qp_traces_read(&request, pass->input, error) ||
	    !qp_input_check_spans(pass->input, error))
		return false;
	pass->profile = qp_profile_create(qp_input_models(pass->input), reader->symbolizer);
	return true;
}

void qp_pass_clear(struct qp_pass *pass)
{
	g_clear_pointer(&pass->profile, qp_profile_destroy);
	g_clear_pointer(&pass->input, qp_input_destroy);
}
