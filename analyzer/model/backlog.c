#include "analyzer/model/engine.h"

#define BUFFERED_STEPS 512

struct qp_backlog {
	GQueue readers;
	bool applying;
	size_t next, count;
	struct qp_step steps[BUFFERED_STEPS];
};

void qp_backlog_add(struct qp_model *model, struct qp_task *task, struct qp_step_reader *reader)
{
	if (!task->backlog) {
		task->backlog = g_new(struct qp_backlog, 1);
		g_queue_init(&task->backlog->readers);
		task->backlog->applying = false;
		task->backlog->next = task->backlog->count = 0;
		g_ptr_array_add(model->backlogged, task);
	}
	g_queue_push_tail(&task->backlog->readers, reader);
}

static bool refill(struct qp_backlog *backlog)
{
	struct qp_step_reader *reader;
	backlog->next = backlog->count = 0;
	while ((reader = g_queue_peek_head(&backlog->readers))) {
		backlog->count = reader->read(reader, backlog->steps, BUFFERED_STEPS);
		if (backlog->count)
			return true;
		reader->destroy(g_queue_pop_head(&backlog->readers));
	}
	return false;
}

void qp_backlog_apply(struct qp_model *model, struct qp_task *task, uint64_t until_ns)
{
	struct qp_backlog *backlog = task->backlog;
	if (!backlog || backlog->applying)
		return;
	backlog->applying = true;
	while (backlog->next < backlog->count || refill(backlog)) {
		backlog->next += qp_steps_apply(model, task, backlog->steps + backlog->next,
						backlog->count - backlog->next, until_ns);
		if (backlog->next < backlog->count)
			break;
	}
	backlog->applying = false;
}

bool qp_backlog_is_empty(const struct qp_task *task)
{
	return !task->backlog || g_queue_is_empty(&task->backlog->readers);
}

void qp_backlog_apply_all(struct qp_model *model, int32_t pid, uint64_t until_ns)
{
	QP_FOR_EACH(struct qp_task, task, model->backlogged)
		if (!pid || task->thread.pid == pid)
			qp_backlog_apply(model, task, until_ns);
	if (pid)
		return;
	for (guint i = model->backlogged->len; i--;) {
		struct qp_task *task = model->backlogged->pdata[i];
		if (qp_backlog_is_empty(task)) {
			qp_backlog_discard(task);
			g_ptr_array_remove_index_fast(model->backlogged, i);
		}
	}
}

void qp_backlog_discard(struct qp_task *task)
{
	struct qp_step_reader *reader;
	while (task->backlog && (reader = g_queue_pop_head(&task->backlog->readers)))
		reader->destroy(reader);
	g_clear_pointer(&task->backlog, g_free);
}
