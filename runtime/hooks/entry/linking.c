/*
 * Keeps the library in a program that is linked with -lqprof. Under -flto the linker sees no call
 * of a hook until it is too late, and --as-needed, many compilers' default, drops a library that
 * nothing refers to. Every program's start-up code refers to __libc_start_main().
 *
 * The definition has a version of ours, so a program that was not linked with it never gets here.
 */
#include "runtime/hooks/system/link_maps.h"
#include "runtime/hooks/system/system.h"

typedef int start_main(void *main, long argc, char **argv, void *init, void *fini, void *rtld_fini,
		       void *stack_end);
QP_EXPORT start_main qp_start_main;
__asm__(".symver qp_start_main, __libc_start_main@@QPROF_0.1");

/* A tail call, which leaves no frame of ours below main(). */
int qp_start_main(void *main, long argc, char **argv, void *init, void *fini, void *rtld_fini,
		  void *stack_end)
{
	start_main *next = (start_main *)qp_link_maps_next_definition("__libc_start_main");
	return next(main, argc, argv, init, fini, rtld_fini, stack_end);
}
