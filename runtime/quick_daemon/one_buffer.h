/*
 * LTTng-UST gives a channel one buffer for each possible CPU, and fills them all at once. The
 * recorder writes to one. So where nobody else writes, both it and its private daemon show LTTng
 * a machine with one CPU: one_buffer.c is part of each, and this variable turns it on.
 */
#pragma once

#define QP_ONE_BUFFER_VARIABLE "QPROF_LTTNG_ONE_BUFFER"
