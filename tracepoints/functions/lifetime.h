/* Keeps LTTng-UST from changing how the program forks and ends. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

/* Ends the process once only LTTng-UST's threads are left, as it would have ended without them. */
void qp_lifetime_outlive_main(void);
void qp_lifetime_ignore_forks(void);
bool qp_lifetime_missed_a_fork(void);
void qp_lifetime_end_listener(pthread_t thread, pid_t tid);
