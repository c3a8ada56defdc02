/* What /proc says of processes and their threads. */
#pragma once
#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"

struct qp_proc_stat {
	char name[64];
	char state; /* R, S, D, Z and so on */
	pid_t group;
	bool is_kernel_thread;
	uint64_t start_time;
};

/* The text of /proc/PID/NAME, or of /proc/PID/task/TID/NAME, or NULL. The caller frees it. */
char *qp_process_file(pid_t pid, const char *name);
char *qp_proc_stat_file(pid_t pid, pid_t tid, const char *name);

/* False if it is gone. */
bool qp_proc_stat_read(pid_t pid, pid_t tid, struct qp_proc_stat *task);

/* Of pid_t, in order. The caller frees them. */
GArray *qp_list_processes(void);
GArray *qp_list_threads(pid_t pid);
GArray *qp_list_live_threads(pid_t pid);
GArray *qp_list_own_children(void);
/* The kernel may leave one out while another ends. */
GArray *qp_list_children(pid_t pid);

/* False once all of its threads have ended. */
bool qp_process_is_alive(pid_t pid);
/* The main thread, or another once that has ended: /proc then shows no memory or files for it. */
pid_t qp_process_live_thread(pid_t pid);
/* The path of NAME in that thread's folder of /proc. The caller frees it. */
char *qp_process_path(pid_t pid, const char *name);
bool qp_process_group_is_alive(pid_t group);
bool qp_process_descends_from_us(pid_t pid);
/* NULL if it is gone or has none. The caller frees it. */
GStrv qp_process_arguments(pid_t pid);
/* The first number on that line of its status file, such as "Uid" or "TracerPid"; else -1. */
long qp_process_status(pid_t pid, const char *key);
/* The namespace's inode; 0 if it cannot be seen. */
uint64_t qp_pid_namespace(pid_t pid);
uint64_t qp_own_pid_namespace(void);
