/* Tells the recording how the process ends. Other threads may still be running, and recording. */
#pragma once

/* For exit(), or for an _exit() that is a process's ordinary end. */
void qp_end_by_exit(int status);
/* For any other _exit(), which the recording takes for an abrupt end. */
void qp_end_abruptly(void);
void qp_end_by_exec(void);
/* The exec failed. */
void qp_end_cancel(void);
