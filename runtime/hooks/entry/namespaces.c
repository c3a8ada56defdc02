#include "runtime/hooks/entry/namespaces.h"

#include <dlfcn.h>
#include <string.h>

#include "runtime/hooks/entry/start.h"
#include "runtime/hooks/entry/wrappers.h"
#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/system/dynamic.h"
#include "runtime/hooks/system/libc.h"
#include "runtime/hooks/system/link_maps.h"

static bool has_unchecked_load;

/* A namespace that has a copy of this library is recorded by that one. */
static void check_namespace(const struct link_map *binary)
{
	while (binary && binary->l_prev)
		binary = binary->l_prev;
	bool calls_hooks = false;
	for (; binary; binary = binary->l_next) {
		if (qp_dynamic_find(binary, "qprof_start"))
			return;
		calls_hooks |= qp_dynamic_imports(binary, "__cyg_profile_func_enter");
	}
	if (calls_hooks)
		qp_process_note(QP_NOTE_OTHER_NAMESPACE);
}

static int check_namespaces(struct dl_phdr_info *unused, size_t size, void *handle)
{
	(void)unused;
	(void)size;
	check_namespace(handle);
	for (const struct r_debug *at = &_r_debug; (at = qp_link_maps_next_namespace(at));)
		check_namespace(at->r_map);
	return 1;
}

/* The loader's lists hold still during the callback. The call that is wrapped takes the same lock.
 */
static void check_under_loaders_lock(void *handle)
{
	qp_process_is_active();
	qp_libc()->dl_iterate_phdr(check_namespaces, handle);
}

void qp_namespaces_check(void)
{
	if (QP_LOAD(has_unchecked_load))
		check_under_loaders_lock(NULL);
}

static bool search_depends_on(uintptr_t caller, const char *file)
{
	if (!file || strchr(file, '$'))
		return true;
	if (strchr(file, '/'))
		return false;
	const struct qp_module *module = qp_modules_find(caller);
	if (!module || !module->identity.is_program)
		return true;
	const Elf64_Dyn *entry = module->link_map->l_ld;
	while (entry->d_tag != DT_NULL && entry->d_tag != DT_RUNPATH)
		entry++;
	return entry->d_tag != DT_NULL;
}

static void *open_and_check(Lmid_t namespace, const char *file, int mode)
{
	void *handle = QP_REAL(dlmopen, QP_WRAPPED_DLMOPEN)(namespace, file, mode);
	if (handle)
		check_under_loaders_lock(handle);
	return handle;
}

void *qp_namespaces_choose_dlmopen(uintptr_t caller, const char *file)
{
	if (!search_depends_on(caller, file))
		return open_and_check;
	QP_STORE(has_unchecked_load, true);
	return qp_wrapped(QP_WRAPPED_DLMOPEN);
}
