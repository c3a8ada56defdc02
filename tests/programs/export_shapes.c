/* Calls of the shapes that an export must get right: ./export_shapes mixed | deep */
#include <math.h>
#include <qprof.h>
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define TRACED static __attribute__((noinline, noclone))

static jmp_buf landing;
static ucontext_t main_context, fiber_context;

TRACED void quick(void)
{
}

TRACED void slow(void)
{
	quick();
	usleep(20000);
}

TRACED void jump(void)
{
	longjmp(landing, 1);
}

TRACED void in_fiber(void)
{
	swapcontext(&fiber_context, &main_context);
}

TRACED void start_fiber(void)
{
	static char stack[256 * 1024];
	getcontext(&fiber_context);
	fiber_context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber_context.uc_link = &main_context;
	makecontext(&fiber_context, in_fiber, 0);
	swapcontext(&main_context, &fiber_context);
}

TRACED void finish_fiber(void)
{
	swapcontext(&main_context, &fiber_context);
}

TRACED void mixed(void)
{
	for (int i = 0; i < 100; i++)
		quick();
	slow();
	if (!setjmp(landing))
		jump();
	start_fiber();
	finish_fiber();
	qprof_mark("halfway");
	qprof_counter("queue", 2.5);
	qprof_counter("queue", NAN);
	QPROF_BLOCK("a;b \"c\"\n\xff");
	quick();
}

TRACED void descend(int levels)
{
	if (levels)
		descend(levels - 1);
	else
		slow();
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "deep") == 0)
		descend(20000);
	else if (argc > 1 && strcmp(argv[1], "numbered") == 0)
		for (int i = 0; i < 3; i++) {
			QPROF_BLOCK(((const char *[]){ "phase 1", "phase 2.5", "2 phases" })[i]);
			usleep(100);
		}
	else
		mixed();
	return 0;
}
