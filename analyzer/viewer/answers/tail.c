/* Answers with the causes of a function's slow calls, and the slowest of those calls. */
#include "analyzer/output/tail.h"

#include "analyzer/output/calls.h"
#include "analyzer/viewer/answers/answers.h"

#define MAX_LISTED_CALLS 1000

json_t *qp_answer_tail(const struct qp_store *store, const struct qp_row *row,
		       uint64_t slower_than_ns, GError **error)
{
	struct qp_call_filter filter = { row, .slower_than_ns = MAX(slower_than_ns, 1) };
	g_auto(qp_tail) tail = { 0 };
	if (!qp_tail_ask(store, &filter, &tail, error))
		return NULL;
	filter.most = MAX_LISTED_CALLS;
	g_auto(qp_call_causes) calls = { 0 };
	if (!qp_call_causes_ask(store, &filter, &calls, error))
		return NULL;
	json_t *slowest = json_array();
	for (guint i = 0; i < calls.set.slow->len; i++)
		json_array_append_new(slowest, qp_listed_call_json(&calls, i));
	json_t *answer = qp_tail_json(&tail);
	json_object_set_new(answer, "slowest", slowest);
	return answer;
}
