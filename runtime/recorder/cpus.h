/* Which of the machine's CPUs are online, and which are kept free of other people's work. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Of bool, by number, for every possible CPU. The caller frees it. */
GArray *qp_cpus_online(void);
/* Whether the machine has it, online or not. A virtual one may list many that it could be given. */
bool qp_cpu_is_present(int cpu);
/* It changes each time that the CPU comes online. */
uint64_t qp_cpu_generation(int cpu);
/* Text that changes whenever a CPU comes or goes, and at some other times. The caller frees it. */
char *qp_cpus_change_mark(void);

/* By the kernel's isolcpus or nohz_full. */
bool qp_cpu_is_isolated(int cpu);
/* Keeps this thread, and all that it starts, off isolated CPUs, unless it may use no other. */
void qp_cpus_avoid_isolated(void);
/*
 * A busy thread with a CPU to itself may never switch, and would stay `unknown`. One brief visit
 * to each CPU that is not isolated settles that. The call does not wait for the visits.
 */
void qp_cpus_reveal_running_threads(void);
