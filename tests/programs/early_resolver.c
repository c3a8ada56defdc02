/* A library with a main(), which succeeds if its resolver's calls worked during its relocation. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int succeed(void)
{
	return 0;
}

static int fail(void)
{
	return 1;
}

__attribute__((used)) static int (*choose(void))(void)
{
	int works = dlsym(RTLD_DEFAULT, "getpid") && !dlvsym(RTLD_DEFAULT, "getpid", "none") &&
		    syscall(SYS_getpid) > 0 && prctl(PR_GET_DUMPABLE) >= 0;
	return works ? succeed : fail;
}

__attribute__((visibility("hidden"))) int chosen(void) __attribute__((ifunc("choose")));

int main(void)
{
	return chosen();
}
