#include "analyzer/symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <stdlib.h>
#include <unistd.h>

#include "tracepoints/elf/debug_file.h"

#define FUNCTION_OF(library, name) ((__typeof__(name) *)dlsym(library, #name))

/* Not linked: it brings curl and some thirty more libraries, which would slow every command. */
static void *load_client(void *unused G_GNUC_UNUSED)
{
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
	if (!library)
		qp_warn("%s is set, but no debug file can be fetched: %s. Install libdebuginfod1.",
			DEBUGINFOD_URLS_ENV_VAR, dlerror());
	return library;
}

struct qp_binary *qp_debuginfod_open(const char *build_id)
{
	static GOnce loading = G_ONCE_INIT;
	const char *servers = g_getenv(DEBUGINFOD_URLS_ENV_VAR);
	if (!servers || !*servers || !qp_is_build_id(build_id))
		return NULL;
	void *library = g_once(&loading, load_client, NULL);
	debuginfod_client *client = library ? FUNCTION_OF(library, debuginfod_begin)() : NULL;
	if (!client)
		return NULL;
	char *path = NULL;
	int fd = FUNCTION_OF(library, debuginfod_find_debuginfo)(
		client, (const unsigned char *)build_id, 0, &path);
	FUNCTION_OF(library, debuginfod_end)(client);
	if (fd < 0)
		return NULL;
	close(fd);
	g_autoptr(qp_binary) debug = qp_binary_open(path, NULL);
	free(path);
	bool matches = debug && g_strcmp0(qp_binary_build_id(debug), build_id) == 0;
	return matches ? g_steal_pointer(&debug) : NULL;
}
