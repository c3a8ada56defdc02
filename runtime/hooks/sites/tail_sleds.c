#include "runtime/hooks/sites/tail_sleds.h"

#include <string.h>

#include "runtime/hooks/sites/segments.h"
#include "runtime/hooks/system/dynamic.h"

static bool may_call(const struct qp_site *site)
{
	return site->kind == QP_SITE_JUMP_OR_CALL && qp_site_is_tail_sled(site);
}

#if defined(__x86_64__)

#define MAX_JUMP_SIZE 11

/* A PLT may put a landing pad and a prefix before the jump. */
static uintptr_t read_jump_through_slot(const uint8_t *code)
{
	code += memcmp(code, QP_LANDING_PAD, strlen(QP_LANDING_PAD)) ? 0 : strlen(QP_LANDING_PAD);
	code += *code == 0xf2;
	int32_t distance;
	memcpy(&distance, code + 2, sizeof(distance));
	return code[0] == 0xff && code[1] == 0x25 ? (uintptr_t)code + 6 + distance : 0;
}

#elif defined(__aarch64__)

#define MAX_JUMP_SIZE 12

/* A PLT's entry begins with `adrp x16` and `ldr x17, [x16, OFFSET]`, perhaps after `bti c`. */
static uintptr_t read_jump_through_slot(const uint8_t *code)
{
	const uint32_t *words = (const uint32_t *)code;
	words += words[0] == 0xd503245f;
	if ((words[0] & 0x9f00001f) != 0x90000010 || (words[1] & 0xffc003ff) != 0xf9400211)
		return 0;
	intptr_t pages = (int32_t)(words[0] << 8) >> 13;
	pages = pages * 4 + (words[0] >> 29 & 3);
	return ((uintptr_t)words / 4096 + pages) * 4096 + (words[1] >> 10 & 0xfff) * sizeof(void *);
}

#endif

/* The slot that the sled's jump goes through, by itself or in the PLT, or 0. */
static uintptr_t slot_of(const struct qp_sites *sites, const struct qp_site *site)
{
	uintptr_t target = qp_site_tail_target(site, (const uint8_t *)site->address);
	uintptr_t address = target ? target : site->address + site->size;
	return qp_segments_room(sites->segments, address, PF_R) < MAX_JUMP_SIZE
		       ? 0
		       : read_jump_through_slot((const uint8_t *)address);
}

struct search {
	struct qp_sites *sites;
	const struct link_map *binary;
	bool is_found;
};

static bool has_spared_site(const struct qp_sites *sites, uintptr_t function)
{
	size_t count;
	for (const struct qp_site *site = qp_sites_of_function(sites, function, &count); count--;
	     site++)
		if (site->kind == QP_SITE_TAIL_CALL)
			return true;
	return false;
}

static bool is_of_loader(const char *name)
{
	return strcmp(name, "dlopen") == 0 || strcmp(name, "dlmopen") == 0 ||
	       strcmp(name, "dlsym") == 0 || strcmp(name, "dlvsym") == 0;
}

static void spare_slot(const struct qp_slot *slot, struct search *search)
{
	struct qp_sites *sites = search->sites;
	for (struct qp_site *site = sites->sites; site < sites->sites + sites->count; site++) {
		if (may_call(site) && slot_of(sites, site) == (uintptr_t)slot->place) {
			site->kind = QP_SITE_TAIL_CALL;
			search->is_found = true;
		}
	}
}

static void spare_loader_slot(const struct qp_slot *slot, void *search)
{
	if (is_of_loader(slot->name))
		spare_slot(slot, search);
}

/* A library calls the functions that it exports through its PLT. */
static void spare_own_slot(const struct qp_slot *slot, void *data)
{
	struct search *search = data;
	if (has_spared_site(search->sites, (uintptr_t)qp_dynamic_find(search->binary, slot->name)))
		spare_slot(slot, search);
}

/* A jump through a slot is judged by the slot's name. Any unknown one may stay in the binary. */
static bool may_lead_to_spared(const struct qp_sites *sites, const struct qp_site *site)
{
	uintptr_t target = qp_site_tail_target(site, (const uint8_t *)site->address);
	size_t count;
	qp_sites_of_function(sites, target, &count);
	return count ? has_spared_site(sites, target) : !target || !slot_of(sites, site);
}

static bool has_sled_that_may_call(const struct qp_sites *sites)
{
	for (size_t i = 0; i < sites->count; i++)
		if (may_call(&sites->sites[i]))
			return true;
	return false;
}

void qp_tail_sleds_spare_loader(struct qp_sites *sites, const struct link_map *binary)
{
	struct search search = { .sites = sites, .binary = binary };
	if (has_sled_that_may_call(sites))
		qp_dynamic_visit_slots(binary, spare_loader_slot, &search);
	while (search.is_found) {
		search.is_found = false;
		qp_dynamic_visit_slots(binary, spare_own_slot, &search);
		for (struct qp_site *site = sites->sites; site < sites->sites + sites->count;
		     site++) {
			if (may_call(site) && may_lead_to_spared(sites, site)) {
				site->kind = QP_SITE_TAIL_CALL;
				search.is_found = true;
			}
		}
	}
}
