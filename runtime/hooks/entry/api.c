/* The functions of qprof.h. */
#include "runtime/hooks/qprof.h"

#include <errno.h>
#include <string.h>

#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/entry/pause.h"
#include "runtime/hooks/entry/start.h"
#include "runtime/hooks/names/labels.h"

/* A thread takes this many numbers for its scopes at a time. */
#define SCOPE_BATCH 1024
/* A variable further than this from the stack pointer is not on the stack. */
#define LARGEST_FRAME ((uintptr_t)1 << 20)

static void act_on_label(const char *name, struct qp_action action)
{
	if (!qp_process_is_active())
		return;
	int saved_errno = errno;
	action.function = qp_labels_intern(name);
	errno = saved_errno;
	if (action.function)
		qp_thread_act(&action);
}

static void end_block(uint32_t scope, uintptr_t sp)
{
	if (qp_process_is_active())
		qp_thread_act(&(struct qp_action){ QP_ACTION_END_BLOCK, .sp = sp, .scope = scope });
}

QP_EXPORT void qprof_block_begin(const char *name)
{
	act_on_label(name, (struct qp_action){ QP_ACTION_ENTER, .sp = QP_CALLER_SP(),
					       .flags = QP_FRAME_BLOCK });
}

QP_EXPORT void qprof_block_end(void)
{
	end_block(0, QP_CALLER_SP());
}

/* Never 0. Threads do not share numbers, since a scope may end on another thread. */
static uint32_t new_scope(void)
{
	static uint32_t taken;
	static __thread uint32_t last __attribute__((tls_model("initial-exec")));
	if (last % SCOPE_BATCH == 0)
		last = QP_ADD(taken, SCOPE_BATCH);
	return ++last ? last : 1;
}

QP_EXPORT unsigned qprof_scope_begin(const char *name, void *scope)
{
	struct qp_action action = { QP_ACTION_ENTER, .sp = QP_CALLER_SP(), .flags = QP_FRAME_BLOCK,
				    .scope = new_scope() };
	/* A coroutine keeps on the heap the variables that outlive a suspension. */
	if ((uintptr_t)scope - action.sp > LARGEST_FRAME)
		action.flags |=
			QP_FRAME_IN_COROUTINE | (uint32_t)(uintptr_t)__builtin_return_address(0)
							<< QP_FRAME_SITE_SHIFT;
	act_on_label(name, action);
	return action.scope;
}

QP_EXPORT void qprof_scope_end(unsigned number)
{
	end_block(number, QP_CALLER_SP());
}

QP_EXPORT void qprof_mark(const char *name)
{
	act_on_label(name, (struct qp_action){ QP_ACTION_MARK, .sp = QP_CALLER_SP() });
}

QP_EXPORT void qprof_counter(const char *name, double value)
{
	act_on_label(name,
		     (struct qp_action){ QP_ACTION_COUNTER, .sp = QP_CALLER_SP(), .value = value });
}

QP_EXPORT void(qprof_tag_int)(const char *name, int64_t value)
{
	act_on_label(name, (struct qp_action){
				   QP_ACTION_TAG_INT, .sp = QP_CALLER_SP(), .number = value,
				   .return_address = (uintptr_t)__builtin_return_address(0) });
}

/* A text that is too long is cut between two characters of UTF-8. */
static size_t kept_length(const char *text)
{
	size_t length = strnlen(text, QP_PACKED_MAX_TAG_TEXT);
	for (int back = 0; back < 3 && (text[length] & 0xc0) == 0x80; back++)
		length--;
	return length;
}

QP_EXPORT void(qprof_tag_text)(const char *name, const char *value)
{
	if (!qp_process_is_active())
		return;
	/* The writers go through the text twice, and this copy cannot change in between. */
	char text[QP_PACKED_MAX_TAG_TEXT + 1];
	value = value ? value : "";
	*(char *)mempcpy(text, value, kept_length(value)) = '\0';
	act_on_label(name, (struct qp_action){
				   QP_ACTION_TAG_TEXT, .sp = QP_CALLER_SP(), .text = text,
				   .return_address = (uintptr_t)__builtin_return_address(0) });
}

/* The name is kept even while the process is idle, for a recorder that attaches later. */
QP_EXPORT void qprof_thread_name(const char *name)
{
	memset(qp_own_name, 0, sizeof(qp_own_name));
	if (name)
		memcpy(qp_own_name, name, strnlen(name, sizeof(qp_own_name) - 1));
	qp_thread_flush();
}

QP_EXPORT void qprof_start(void)
{
	qp_pause_set(false);
}

QP_EXPORT void qprof_stop(void)
{
	qp_thread_flush();
	qp_pause_set(true);
	qp_thread_catch_up();
}
