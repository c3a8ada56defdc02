#include "runtime/hooks/entry/descriptor_guard.h"

#include <stdio.h>

#include "runtime/hooks/entry/per_event.h"
#include "runtime/hooks/entry/rebind.h"
#include "runtime/hooks/process/process.h"
#include "runtime/hooks/system/link_maps.h"

static int just_close(int fd, int (*real)(int))
{
	return real(fd);
}

static int just_fclose(FILE *stream, int (*real)(FILE *))
{
	return real(stream);
}

static int just_close_range(unsigned first, unsigned last, int flags,
			    int (*real)(unsigned, unsigned, int))
{
	return real(first, last, flags);
}

void qp_descriptor_guard_update(void)
{
	static const struct {
		const char *name;
		void *bypass;
	} checks[] = {
		{ "lttng_ust_safe_close_fd", just_close },
		{ "lttng_ust_safe_fclose_stream", just_fclose },
		{ "lttng_ust_safe_close_range_fd", just_close_range },
	};
	static bool is_bypassed;
	if (!(qp_process.environment.recording_flags & QP_RECORDING_PER_EVENT))
		return;
	const struct link_map *common = qp_link_maps_library("liblttng-ust-common.so.1");
	bool is_idle = !qp_link_maps_library(QP_LTTNG_SONAME);
	if (!common || is_idle == is_bypassed)
		return;
	is_bypassed = is_idle;
	for (size_t i = 0; i < sizeof(checks) / sizeof(*checks); i++) {
		void *check = qp_dynamic_find(common, checks[i].name);
		if (check)
			qp_rebind_everywhere(checks[i].name, is_idle ? checks[i].bypass : check);
	}
}
