#include "runtime/hooks/system/inherited_sandbox.h"

#include <string.h>
#include <unistd.h>

#include "runtime/hooks/system/seccomp_filter.h"
#include "runtime/hooks/system/system.h"

static char variable[] = "QPROF_SANDBOXED=1";
static bool is_passed_on;
/* LD_PRELOAD as it is, and without the helper of LTTng-UST's that a recorder may have added. */
static char *preload, *safe_preload;

static bool is_marked(char *const *environment)
{
	for (; environment && *environment; environment++)
		if (strcmp(*environment, variable) == 0)
			return true;
	return false;
}

size_t qp_sandbox_room_to_mark(char *const *environment)
{
	size_t count = 0;
	while (QP_LOAD(is_passed_on) && environment && environment[count])
		count++;
	return count + 2;
}

char *const *qp_sandbox_mark(char *const *environment, char **room)
{
	if (!QP_LOAD(is_passed_on) || is_marked(environment))
		return environment;
	char **end = room;
	for (; environment && *environment; environment++)
		*end++ = safe_preload && strcmp(*environment, preload) == 0 ? safe_preload
									    : *environment;
	*end++ = variable;
	*end = NULL;
	return room;
}

/* That helper makes system calls as it loads. */
static void prepare_preload(void)
{
	static const char name[] = "LD_PRELOAD=", helper[] = "liblttng-ust-fd.so.1";
	for (char **entry = environ; entry && *entry && !safe_preload; entry++) {
		const char *found =
			strncmp(*entry, name, strlen(name)) == 0 ? strstr(*entry, helper) : NULL;
		char *copy = found && found[-1] != '/' ? qp_allocate(strlen(*entry) + 1) : NULL;
		if (!copy)
			continue;
		stpcpy(mempcpy(copy, *entry, (size_t)(found - *entry)), found + strlen(helper));
		preload = *entry;
		QP_STORE(safe_preload, copy);
	}
}

/* system() and posix_spawn() pass no wrapper, so the process's own environment is marked too. */
bool qp_sandbox_pass_on(const struct sock_fprog *filter)
{
	if (!qp_filter_endangers_new_programs(filter))
		return false;
	prepare_preload();
	QP_STORE(is_passed_on, true);
	char **room = is_marked(environ)
			      ? NULL
			      : qp_allocate(qp_sandbox_room_to_mark(environ) * sizeof(*room));
	if (room)
		environ = (char **)qp_sandbox_mark(environ, room);
	return true;
}

bool qp_sandbox_is_inherited(void)
{
	if (!is_marked(environ))
		return false;
	is_passed_on = true;
	qp_set_confinement(QP_FILTERED);
	return true;
}
