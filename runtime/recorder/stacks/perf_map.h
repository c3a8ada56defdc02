/*
 * The names that a JIT compiler gives its code in /tmp/perf-PID.map, followed as the file grows.
 * Anyone may write to /tmp, so only a file of root, of us or of the process's user is believed.
 */
#pragma once
#include <stdint.h>
#include <sys/types.h>

struct qp_perf_map;

/* Reads nothing before the first look-up. */
struct qp_perf_map *qp_perf_map_create(pid_t pid);
void qp_perf_map_destroy(struct qp_perf_map *map);

/* The latest name for the address, or NULL. Valid until the next call. */
const char *qp_perf_map_name_at(struct qp_perf_map *map, uint64_t address);
