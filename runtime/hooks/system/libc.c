#include "runtime/hooks/system/libc.h"

#include <gnu/lib-names.h>

#include "runtime/hooks/system/dynamic.h"
#include "runtime/hooks/system/link_maps.h"
#include "runtime/hooks/system/system.h"

static struct qp_libc functions;

static void find_functions(void)
{
	const struct link_map *libc = qp_link_maps_library(LIBC_SO);
	functions.dl_iterate_phdr = qp_dynamic_find(libc, "dl_iterate_phdr");
	functions.sched_getcpu = qp_dynamic_find(libc, "sched_getcpu");
	functions.pthread_setspecific = qp_dynamic_find(libc, "pthread_setspecific");
	functions.pthread_setcanceltype = qp_dynamic_find(libc, "pthread_setcanceltype");
	functions.strerrordesc_np = qp_dynamic_find(libc, "strerrordesc_np");
	functions.swapcontext = qp_dynamic_find(libc, "swapcontext");
	QP_STORE(functions.clock_gettime, qp_dynamic_find(libc, "clock_gettime"));
}

const struct qp_libc *qp_libc(void)
{
	if (QP_UNLIKELY(!QP_LOAD(functions.clock_gettime)))
		find_functions();
	return &functions;
}

const char *qp_error_text(int error)
{
	const char *text = qp_libc()->strerrordesc_np(-error);
	return text ? text : "unknown error";
}
