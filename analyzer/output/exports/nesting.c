#include "analyzer/output/exports/nesting.h"

struct qp_nesting *qp_nesting_create(void)
{
	struct qp_nesting *nesting = g_new0(struct qp_nesting, 1);
	nesting->open = g_array_new(FALSE, FALSE, sizeof(struct qp_open_call));
	return nesting;
}

void qp_nesting_destroy(struct qp_nesting *nesting)
{
	g_array_unref(nesting->open);
	g_free(nesting);
}

void qp_nesting_enter(struct qp_nesting *nesting, const struct qp_call *call)
{
	struct qp_open_call open = { call->function, call->begin_ns };
	g_array_append_val(nesting->open, open);
}

const struct qp_open_call *qp_nesting_next_to_begin(struct qp_nesting *nesting, guint count)
{
	if (nesting->begun >= count)
		return NULL;
	return &g_array_index(nesting->open, struct qp_open_call, nesting->begun++);
}

const struct qp_open_call *qp_nesting_next_to_interrupt(struct qp_nesting *nesting, guint count)
{
	if (nesting->begun <= count)
		return NULL;
	return &g_array_index(nesting->open, struct qp_open_call, --nesting->begun);
}

void qp_nesting_leave(struct qp_nesting *nesting, const struct qp_call *call)
{
	guint place = nesting->open->len - 1 - call->outlived_by;
	g_array_remove_index(nesting->open, place);
	nesting->begun = MIN(nesting->begun, place);
	for (; place < nesting->open->len; place++)
		g_array_index(nesting->open, struct qp_open_call, place).begin_ns = call->end_ns;
	if (!nesting->open->len && !call->complete)
		nesting->cut_ns = nesting->resumed_ns = call->end_ns;
}

void qp_nesting_lose(struct qp_nesting *nesting, const struct qp_loss *loss)
{
	if (!nesting->open->len && loss->begin_ns == nesting->cut_ns)
		nesting->resumed_ns = loss->end_ns;
}

/* Such calls all begin together and end innermost first: each gets a nanosecond on the last. */
uint64_t qp_nesting_place_unannounced(struct qp_nesting *nesting, const struct qp_call *call)
{
	bool follows_cut =
		call->begin_ns <= nesting->cut_ns && nesting->resumed_ns > nesting->cut_ns;
	uint64_t begin_ns = follows_cut ? nesting->resumed_ns : call->begin_ns;
	if (begin_ns != nesting->unannounced_ns)
		nesting->head_start_ns = 0;
	nesting->unannounced_ns = begin_ns;
	nesting->head_start_ns++;
	return begin_ns - MIN(begin_ns, nesting->head_start_ns);
}
