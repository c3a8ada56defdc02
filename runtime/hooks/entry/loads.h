/*
 * Learns of each binary that is loaded or unloaded. The start files that a compiler links into
 * every binary call __gmon_start__(), if anything defines it, just before the binary's
 * constructors. In a dlopen() that is in the loading thread and under the loader's lock. So
 * dlopen() needs no wrapper, which would change where it searches.
 */
#pragma once

/* The first and the last step of start-up. */
void qp_loads_before_start(void);
void qp_loads_after_start(void);
