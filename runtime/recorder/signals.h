/* The recorder takes its signals from a descriptor, and hands the program the state it found. */
#pragma once
#include <signal.h>
#include <stdbool.h>

struct qp_signal {
	int number;
	bool from_terminal; /* so the whole foreground process group has had it */
};

/* Before any thread is started. Signals that are ignored, as under nohup, stay so. */
int qp_signals_open(void);
/* False when none is waiting. */
bool qp_signals_read(int fd, struct qp_signal *received);
/* For a child, before it execs. */
void qp_signals_restore(void);

static inline bool qp_signal_asks_for_snapshot(int number)
{
	return number == SIGUSR1 || number == SIGUSR2;
}
