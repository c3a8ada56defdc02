/* Starts and stops a thread's recording, as the control block says. */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* After the gate changed. */
void qp_recording_reconsider(struct qp_thread *thread);
void qp_recording_end_thread(struct qp_thread *thread);
