/* Which binary lies at which address in each process, for events that carry only an address. */
#pragma once
#include "analyzer/model/records.h"

struct qp_address_map;

struct qp_mapping {
	uint64_t begin, size;
	uint64_t bias; /* the run-time address less the ELF virtual address */
	/* Copied. Both may be NULL if `module` is given, which is otherwise made from them. */
	char *path, *build_id;
	char *debug_link;
	uint32_t debug_link_crc;
	struct qp_module *module;
};

struct qp_address_map *qp_address_map_create(struct qp_functions *functions);
void qp_address_map_destroy(struct qp_address_map *map);

/* A process is the pid and pid_ns of `process`. A mapping replaces those that it overlaps. */
void qp_address_map_add(struct qp_address_map *map, const struct qp_thread_id *process,
			const struct qp_mapping *mapping);
void qp_address_map_remove(struct qp_address_map *map, const struct qp_thread_id *process,
			   uint64_t address);
/* The mapping that covers the address, or NULL. */
struct qp_mapping *qp_address_map_find(struct qp_address_map *map,
				       const struct qp_thread_id *process, uint64_t address);

/* Never NULL: outside every mapping, the address itself is the function's identity. */
struct qp_function *qp_address_map_function(struct qp_address_map *map,
					    const struct qp_thread_id *process, uint64_t address);
/* Gives a module to the functions that ran before their mapping was recorded. */
void qp_address_map_finish(struct qp_address_map *map);
