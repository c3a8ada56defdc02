#include "analyzer/input/syscalls.h"

#include "common/names.h"

enum {
	FUTEX_ADDRESS,
	FUTEX_OPERATION,
	FUTEX_VALUE
};

void qp_add_syscall_entry(const struct qp_event *event, const char *name)
{
	struct qp_record record = qp_event_record(event, QP_RECORD_SYSCALL_ENTER);
	record.syscall = qp_names_intern(name);
	record.futex.address = (uint64_t)qp_event_integer(event, FUTEX_ADDRESS);
	record.futex.operation = (uint32_t)qp_event_integer(event, FUTEX_OPERATION);
	record.futex.value = (uint32_t)qp_event_integer(event, FUTEX_VALUE);
	qp_model_add(event->model, &record);
}

void qp_handle_syscall_exit(const struct qp_event *event)
{
	struct qp_record record = qp_event_record(event, QP_RECORD_SYSCALL_EXIT);
	record.is_timed = true;
	qp_model_add(event->model, &record);
}
