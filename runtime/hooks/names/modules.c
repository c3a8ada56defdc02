#include "runtime/hooks/names/modules.h"

#include <limits.h>
#include <linux/futex.h>
#include <string.h>

#include "runtime/hooks/process/patch_lock.h"
#include "runtime/hooks/system/dynamic.h"
#include "runtime/hooks/system/link_maps.h"

/* So many unloaded modules keep their names. */
#define KEPT_MODULES 8

static struct {
	struct qp_module *first, *last; /* only ever appended to */
	int holder;                     /* of the lock: its pid */
	uint32_t waiters;
	uint64_t holders_mask;
	uint32_t unloads, unloads_under_way;
	uint32_t retirements;
	bool has_changed; /* so that threads must forget their addresses */
	bool is_listed, has_unsettled, has_settled, has_recorded_from_start;
} registry;

/*
 * The holder waits only for a recorder that patches, and runs none of the program's code. A forked
 * child finds the lock in its parent's name, and takes it: every step leaves the registry fit to
 * use.
 */
void qp_modules_lock(void)
{
	uint64_t mask = qp_signals_block();
	int self = (int)qp_syscall(SYS_getpid);
	for (int holder; (holder = QP_LOAD(registry.holder)) == self ||
			 !QP_SWAP_IF(registry.holder, holder, self);) {
		QP_ADD(registry.waiters, 1);
		qp_syscall(SYS_futex, &registry.holder, FUTEX_WAIT_PRIVATE, self);
		QP_ADD(registry.waiters, -1);
	}
	registry.holders_mask = mask;
}

void qp_modules_unlock(void)
{
	uint64_t mask = registry.holders_mask;
	if (registry.has_changed)
		qp_process_announce();
	registry.has_changed = false;
	__atomic_store_n(&registry.holder, 0, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&registry.waiters, __ATOMIC_SEQ_CST))
		qp_syscall(SYS_futex, &registry.holder, FUTEX_WAKE_PRIVATE, INT_MAX);
	qp_signals_restore(mask);
}

/* The range is read again, since the module may have been moving when it was first read. */
static bool holds(const struct qp_module *module, uintptr_t address)
{
	return qp_range_has(module->range, address) && QP_LOAD(module->is_loaded) &&
	       qp_range_has(module->range, address);
}

static struct qp_module *look_up(uintptr_t address)
{
	struct qp_module *module = QP_LOAD(registry.first);
	while (module && !holds(module, address))
		module = QP_LOAD(module->next);
	return module;
}

static bool is_still_there(const struct qp_module *module)
{
	return module->is_loaded && qp_image_is_at(module->link_map, module->range.begin);
}

static void retire(struct qp_module *module)
{
	QP_STORE(module->is_loaded, false);
	qp_module_close_file(module);
	qp_patch_unlist(module->sites);
	module->has_listed_sites = false;
	qp_sites_destroy(__atomic_exchange_n(&module->sites, NULL, __ATOMIC_SEQ_CST));
	module->retired_at = ++registry.retirements;
	registry.has_changed = true;
}

static void retire_overlapping(struct qp_range range)
{
	for (struct qp_module *module = registry.first; module; module = module->next)
		if (module->is_loaded && module->range.begin < range.end &&
		    range.begin < module->range.end)
			retire(module);
}

/* Returns a module that is free to stand for another binary, if there is one. */
static struct qp_module *free_old_modules(void)
{
	struct qp_module *spare = NULL;
	for (struct qp_module *module = registry.first; module; module = module->next)
		if (!module->is_loaded &&
		    registry.retirements - module->retired_at >= KEPT_MODULES &&
		    qp_module_drop_names(module) && !module->is_pinned)
			spare = module;
	return spare;
}

static struct qp_module *find_earlier_load(const struct qp_identity *identity, uintptr_t bias)
{
	struct qp_module *module = registry.first;
	while (module && (module->is_loaded || module->identity.key != identity->key ||
			  (module->is_pinned && module->bias != bias) ||
			  strcmp(module->identity.description, identity->description) != 0))
		module = module->next;
	return module;
}

static struct qp_module *append_module(void)
{
	struct qp_module *module = qp_allocate(sizeof(*module));
	if (!module)
		return NULL;
	struct qp_module **end = registry.last ? &registry.last->next : &registry.first;
	while (*end)
		end = &(*end)->next;
	QP_STORE(*end, module);
	return registry.last = module;
}

static struct qp_module *take_module(const struct qp_identity *identity, uintptr_t bias)
{
	struct qp_module *module = find_earlier_load(identity, bias);
	if (module)
		return module;
	if (!(module = free_old_modules()) && !(module = append_module()))
		return NULL;
	module->emitted_era = module->asked_session = 0;
	/* A short path leaves the module's second page untouched. */
	memcpy(&module->identity, identity,
	       offsetof(struct qp_identity, description) + strlen(identity->description) + 1);
	return module;
}

static struct qp_module *add(const struct qp_image *image, bool may_open)
{
	static struct qp_identity identity;
	bool is_instrumented = qp_dynamic_imports(image->link_map, "__cyg_profile_func_enter");
	qp_identity_init(&identity, image, is_instrumented, may_open);
	retire_overlapping(qp_image_range(image));
	struct qp_module *module = take_module(&identity, image->link_map->l_addr);
	if (!module)
		return NULL;
	module->range = qp_image_range(image);
	module->bias = image->link_map->l_addr;
	module->eh_frame_header = qp_image_segment(image, PT_GNU_EH_FRAME).begin;
	module->link_map = image->link_map;
	module->is_instrumented = is_instrumented;
	module->fingerprint = qp_image_fingerprint(image);
	module->checked_at = QP_LOAD(registry.unloads);
	module->is_initial = !registry.is_listed;
	module->awaits_notice = true;
	module->is_settled = module->is_referred_to = false;
	registry.has_unsettled = true;
	QP_STORE(module->is_loaded, true);
	return module;
}

static bool stands_for(const struct qp_module *module, const struct qp_image *image)
{
	return module && module->fingerprint == qp_image_fingerprint(image);
}

/* The search starts after the last one found, since both lists are mostly in order of loading. */
static struct qp_module *find_listed(const struct link_map *link_map, struct qp_module *previous)
{
	struct qp_module *next = previous ? previous->next : NULL;
	return next && next->is_loaded && next->link_map == link_map
		       ? next
		       : look_up((uintptr_t)link_map->l_ld);
}

static void follow_loaders_list(void)
{
	struct qp_module *module = NULL;
	for (const struct link_map *at = qp_link_maps_first_in_own_namespace(); at;
	     at = at->l_next) {
		struct qp_image image;
		if (!qp_image_of(at, &image))
			continue;
		module = find_listed(at, module);
		if (!stands_for(module, &image) && (module = add(&image, true)))
			qp_module_read_sites(module, &image);
		if (module && module->sites)
			QP_STORE(qp_process.has_sites, true);
		if (module)
			module->is_listed = true;
	}
	for (module = registry.first; module; module = module->next) {
		if (module->is_loaded && !module->is_listed)
			retire(module);
		module->is_listed = false;
	}
	free_old_modules();
}

/* One look at the list serves all the binaries of one load. The others only cross themselves off.
 */
static bool was_expected(struct qp_module *module, uintptr_t loading)
{
	struct qp_image image;
	if (!module || !module->awaits_notice)
		return false;
	return !qp_images_can_be_found() ||
	       (qp_image_at(loading, &image) && stands_for(module, &image));
}

bool qp_modules_are_listed(void)
{
	return QP_LOAD(registry.is_listed);
}

bool qp_modules_update(uintptr_t loading)
{
	struct qp_module *module = look_up(loading);
	if (was_expected(module, loading)) {
		module->awaits_notice = false;
		return false;
	}
	qp_modules_lock();
	if (!registry.is_listed)
		qp_images_init();
	/* It has given notice before, so this is a new load in the same place, maybe of a rebuild.
	 */
	if ((module = look_up(loading)))
		retire(module);
	follow_loaders_list();
	if ((module = look_up(loading)))
		module->awaits_notice = false;
	QP_STORE(registry.is_listed, true);
	qp_modules_unlock();
	return true;
}

static void read_names(struct qp_module *module)
{
	bool had_names = module->has_names;
	qp_module_read_names(module);
	registry.has_changed |= module->has_names && !had_names;
}

/*
 * An inline function is known by its first copy in the process, and a program that is not
 * position-independent has stubs for its libraries' functions. Neither need be instrumented.
 */
static void read_names_of_target(const struct qp_slot *slot, void *last_target)
{
	struct qp_module **last = last_target;
	if (slot->is_for_calls || qp_range_has((*last)->range, *slot->place))
		return;
	struct qp_module *target = look_up(*slot->place);
	if (!target)
		return;
	*last = target;
	if (!target->is_instrumented && !target->is_referred_to)
		read_names(target);
	target->is_referred_to = true;
}

static void settle(struct qp_module *module, const struct qp_image *image, qp_module_visitor *visit)
{
	module->is_settled = true;
	if (visit)
		visit(module, image);
	if (qp_process_gate())
		read_names(module);
	else
		qp_module_keep_file(module);
	struct qp_module *last_target = module;
	if (registry.has_recorded_from_start)
		qp_dynamic_visit_slots(module->link_map, read_names_of_target, &last_target);
}

void qp_modules_settle(qp_module_visitor *visit)
{
	if (!QP_LOAD(registry.has_unsettled))
		return;
	qp_modules_lock();
	if (!registry.has_settled)
		registry.has_recorded_from_start = qp_process_gate();
	registry.has_settled = true;
	for (struct qp_module *module = registry.first; module; module = module->next) {
		struct qp_image image;
		if (module->is_instrumented && !module->is_settled && is_still_there(module) &&
		    qp_image_of(module->link_map, &image))
			settle(module, &image, visit);
	}
	registry.has_unsettled = false;
	qp_modules_unlock();
}

/* For a binary with no start files, or in a -pg program, whose own __gmon_start__() gets the
 * notice. */
static struct qp_module *add_unannounced(uintptr_t address, const struct qp_image *image,
					 bool may_open)
{
	struct qp_module *module = look_up(address);
	if (stands_for(module, image))
		return module;
	module = add(image, may_open);
	if (module && module->is_instrumented && registry.has_recorded_from_start)
		settle(module, image, NULL);
	else if (module)
		module->is_settled = true;
	free_old_modules();
	return module;
}

/* Otherwise another binary, which gave no notice, may have taken its place. */
static bool is_checked(const struct qp_module *module)
{
	return module && !QP_LOAD(registry.unloads_under_way) &&
	       QP_LOAD(module->checked_at) == QP_LOAD(registry.unloads);
}

struct qp_module *qp_modules_find(uintptr_t address)
{
	struct qp_module *module = look_up(address);
	if (!qp_images_can_be_found() || (is_checked(module) && holds(module, address)))
		return module;
	uint32_t unloads = QP_LOAD(registry.unloads);
	struct qp_image image;
	if (!qp_image_at(address, &image))
		return qp_link_map_at(address) ? module : NULL;
	if (!stands_for(module, &image)) {
		qp_modules_lock();
		module = add_unannounced(address, &image, registry.has_recorded_from_start);
		qp_modules_unlock();
	}
	if (module)
		QP_STORE(module->checked_at, unloads);
	return module;
}

const struct qp_module *qp_modules_pin(uintptr_t address)
{
	struct qp_module *module = look_up(address);
	if (is_checked(module) && module->is_pinned)
		return module;
	qp_modules_lock();
	struct qp_image image;
	module = look_up(address);
	/* Otherwise the binary might be unmapped while its headers are read. */
	if (!registry.unloads_under_way && qp_image_at(address, &image) &&
	    (module = add_unannounced(address, &image, true)))
		module->checked_at = registry.unloads;
	if (module)
		module->is_pinned = true;
	qp_modules_unlock();
	return module;
}

struct qp_module *qp_modules_next_with_sites(const struct qp_module *previous)
{
	struct qp_module *module = previous ? previous->next : registry.first;
	while (module && !(module->sites && is_still_there(module)))
		module = module->next;
	return module;
}

struct qp_module *qp_modules_next_instrumented(const struct qp_module *previous)
{
	struct qp_module *module = previous ? previous->next : registry.first;
	while (module && !(module->is_instrumented && module->is_loaded))
		module = module->next;
	return module;
}

void qp_modules_before_unload(void)
{
	qp_modules_lock();
	QP_ADD(registry.unloads_under_way, 1);
	qp_modules_unlock();
}

/* The next binary at those addresses may give no notice, so each module is checked at its next use.
 */
void qp_modules_after_unload(void)
{
	qp_modules_lock();
	QP_ADD(registry.unloads, 1);
	/* It is 0 if a destructor forked this process. */
	if (registry.unloads_under_way)
		QP_ADD(registry.unloads_under_way, -1);
	for (struct qp_module *module = registry.first; module; module = module->next)
		if (module->is_loaded && !is_still_there(module))
			retire(module);
	/* Another thread may have put a library there already. */
	registry.has_changed = true;
	qp_modules_unlock();
}

void qp_modules_forget_parent(void)
{
	registry.unloads += registry.unloads_under_way;
	registry.unloads_under_way = 0;
}
