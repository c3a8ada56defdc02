#include "runtime/hooks/entry/rebind.h"

#include <gnu/lib-names.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "runtime/hooks/process/process.h"
#include "runtime/hooks/system/dynamic.h"
#include "runtime/hooks/system/link_maps.h"

#define ENTER_HOOK "__cyg_profile_func_enter"
#define EXIT_HOOK "__cyg_profile_func_exit"

struct library {
	struct qp_range range, read_only;
};

static bool has_other_hooks(const struct link_map *libc)
{
	for (const struct link_map *at = qp_link_maps_first(); at; at = at->l_next)
		if (at != libc && at->l_ld != _DYNAMIC && qp_dynamic_find(at, ENTER_HOOK))
			return true;
	return false;
}

/* The loader has made the whole pages of `read_only` so, after it filled them in. */
static bool write_slot(uintptr_t *place, uintptr_t value, struct qp_range read_only)
{
	uintptr_t size = getauxval(AT_PAGESZ), page = (uintptr_t)place & -size;
	bool is_protected = page >= (read_only.begin & -size) && page < (read_only.end & -size);
	if (is_protected && !qp_make_writable((void *)page, size))
		return false;
	QP_STORE(*place, value);
	if (is_protected)
		qp_syscall(SYS_mprotect, page, size, PROT_READ);
	return true;
}

static void rebind(const struct qp_slot *slot, void *data)
{
	const struct library *library = data;
	if (strcmp(slot->name, ENTER_HOOK) != 0 && strcmp(slot->name, EXIT_HOOK) != 0)
		return;
	const struct link_map *self = qp_link_maps_self_from(qp_link_maps_first());
	uintptr_t own = self ? (uintptr_t)qp_dynamic_find(self, slot->name) : 0;
	if (!own || *slot->place == own)
		return;
	const struct link_map *libc = qp_link_maps_library(LIBC_SO);
	bool is_libcs = *slot->place == (uintptr_t)qp_dynamic_find(libc, slot->name);
	/* Until its first call a lazy slot points into its own library. It could only get one of
	 * the two. */
	bool is_lazy = slot->is_for_calls && qp_range_has(library->range, *slot->place);
	if (!is_libcs && !is_lazy)
		return;
	if ((has_other_hooks(libc) || !write_slot(slot->place, own, library->read_only)) &&
	    is_libcs)
		qp_process_note(QP_NOTE_OTHER_HOOKS);
}

void qp_rebind_hooks(const struct qp_module *module, const struct qp_image *image)
{
	if (module->is_initial && !qp_link_maps_comes_first(qp_link_maps_library(LIBC_SO)))
		return;
	struct library library = { module->range, qp_image_segment(image, PT_GNU_RELRO) };
	qp_dynamic_visit_slots(module->link_map, rebind, &library);
}

struct redirection {
	const char *name;
	void *wrapper;
	struct qp_range read_only;
};

static void redirect(const struct qp_slot *slot, void *data)
{
	const struct redirection *redirection = data;
	if (strcmp(slot->name, redirection->name) == 0)
		write_slot(slot->place, (uintptr_t)redirection->wrapper, redirection->read_only);
}

void qp_rebind_everywhere(const char *name, void *wrapper)
{
	struct qp_image image;
	for (const struct link_map *at = qp_link_maps_first(); at; at = at->l_next) {
		if (!qp_dynamic_imports(at, name) || !qp_image_of(at, &image))
			continue;
		struct redirection redirection = { name, wrapper,
						   qp_image_segment(&image, PT_GNU_RELRO) };
		qp_dynamic_visit_slots(at, redirect, &redirection);
	}
}
