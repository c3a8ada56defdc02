/* The arrays that liblttng-ctl's lttng_list_*() functions return. */
#pragma once
#include <stdlib.h>

/* `count` is the function's result. After a failure, LTTng 2.16 can leave a wild pointer. */
static inline void qp_lttng_list_free(void *list, int count)
{
	if (count >= 0)
		free(list);
}
