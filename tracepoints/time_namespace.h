/* How far a process's time namespace has moved CLOCK_MONOTONIC. See time_namespaces(7). */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define QP_TIME_OFFSETS_FILE "/proc/self/timens_offsets"
#define QP_TIME_OFFSETS_SIZE 128

/* The file's first line is "monotonic SECONDS NANOSECONDS". The hooks cannot call strtol(). */
static inline int64_t qp_parse_monotonic_offset(const char *text)
{
	int64_t parts[2] = { 0 };
	for (int i = 0; i < 2; i++) {
		while (*text && *text != '-' && (*text < '0' || *text > '9'))
			text++;
		bool is_negative = *text == '-';
		for (text += is_negative; *text >= '0' && *text <= '9'; text++)
			parts[i] = 10 * parts[i] + (is_negative ? '0' - *text : *text - '0');
	}
	return parts[0] * 1000000000 + parts[1];
}
