/*
 * The patchable sites of one loaded binary. `qprof cc` leaves a site at each function's entry, at
 * each return and at each tail call. A site is a no-op until it is turned on. It then reaches a
 * trampoline (trampolines.h) through a stub near the binary, which names the function.
 *
 * Making the table changes no code. The table and the stubs never change afterwards, so a recorder
 * can read the one and patch from outside.
 */
#pragma once
#include <link.h>

#include "runtime/hooks/system/system.h"
#include "tracepoints/sites/site.h"
#include "tracepoints/symbols/elf_file.h"

/* A loaded binary's program headers, which lie in its own memory. */
struct qp_segments {
	const Elf64_Phdr *headers;
	size_t count;
	uintptr_t bias;
};

struct qp_sites {
	/* The error's number negated, if there are no stubs. No site may then be turned on. */
	int error;
	struct qp_segments segments;
	struct qp_range stubs;
	size_t size, count;
	/* By function. Each function has one entry, which comes after its exits. */
	struct qp_site sites[];
};

/*
 * `file` is the binary's, whose section headers tell where the lists are. NULL if it has no site.
 * One thread at a time may call this.
 */
struct qp_sites *qp_sites_create(const struct link_map *binary, struct qp_segments segments,
				 const struct qp_elf_file *file);
/* Only once the binary is unloaded: until then a thread may be on its way through a stub. */
void qp_sites_destroy(struct qp_sites *sites);

/* The first site of the function that starts exactly there. `*count` is 0 if it has none. */
const struct qp_site *qp_sites_of_function(const struct qp_sites *sites, uintptr_t function,
					   size_t *count);

/* Whether the function's entry site may run again and again within one call. */
bool qp_sites_entry_repeats(const struct qp_sites *sites, uintptr_t function);

/* It is asked several times for each site, in the table's order, and must keep to its answer. */
typedef enum qp_site_goal qp_site_chooser(const struct qp_site *site, void *data);

/*
 * Brings `count` of the table's sites to their goals, from inside the process. The caller makes
 * sure that there is one writer at a time, and that the binary stays loaded. Returns 0, or the
 * error's number negated where the system forbids writing to code.
 */
int qp_sites_apply(const struct qp_sites *sites, const struct qp_site *first, size_t count,
		   qp_site_chooser *choose, void *data);
