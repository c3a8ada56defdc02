#include "runtime/hooks/entry/pause.h"

#include <errno.h>
#include <signal.h>

#include "runtime/hooks/entry/start.h"
#include "runtime/hooks/names/patching.h"

void qp_pause_set(bool paused)
{
	if (!qp_gate_page.gate && !qp_process_start())
		return;
	if (paused && !QP_LOAD(qp_process.is_paused))
		QP_ADD(qp_process.pause_count, 1);
	QP_STORE(qp_process.is_paused, paused);
	if (!paused)
		qp_patching_prepare_to_record();
	qp_control_set_paused(qp_process.control, paused, qp_process_now_ns());
}

static bool is_paused_now(void)
{
	const struct qp_control *control = qp_process.control;
	return QP_LOAD(control->session) ? QP_LOAD(control->paused) : QP_LOAD(qp_process.is_paused);
}

static void on_signal(int number)
{
	int saved_errno = errno;
	const struct qp_environment *environment = &qp_process.environment;
	if (environment->stop_signal != environment->continue_signal)
		qp_pause_set(number == environment->stop_signal);
	else if (qp_gate_page.gate)
		qp_pause_set(!is_paused_now());
	errno = saved_errno;
}

void qp_pause_handle_signal(int number)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	if (number)
		sigaction(number, &action, NULL);
}
