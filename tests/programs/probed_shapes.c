/* Functions whose machine code makes it hard to count their calls. The argument names a workload.
 */
#define _GNU_SOURCE
#include <execinfo.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif
#define NO_TAIL_CALL __asm__ volatile("")

static volatile int sink, one = 1;

struct node {
	struct node *next;
};

/* It needs no prologue, so its loop starts at its first instruction. */
KEPT struct node *last_node(struct node *at)
{
	struct node *before;
	do {
		before = at;
		at = at->next;
	} while (at);
	return before;
}

static void loop(void)
{
	static struct node nodes[100];
	for (int i = 0; i < 99; i++)
		nodes[i].next = &nodes[i + 1];
	for (int i = 0; i < 20; i++)
		sink = last_node(nodes) != NULL;
}

// NOLINTBEGIN(misc-no-recursion)
KEPT int is_odd(int number);

KEPT int is_even(int number)
{
	return number ? is_odd(number - 1) : 1;
}

KEPT int is_odd(int number)
{
	return number ? is_even(number - 1) : 0;
}

KEPT void descend(int levels)
{
	if (levels)
		descend(levels - 1);
	sink++;
}
// NOLINTEND(misc-no-recursion)

static void recursion(void)
{
	sink = is_even(200);
	descend(99);
}

__attribute__((noinline)) void scale(int count, int by)
{
	for (int i = 0; i < count; i++)
		sink += by ? i / by : i;
}

/* GCC splits off all but the first test. It inlines that test into the direct callers. */
int split(int count)
{
	if (__builtin_expect(count < 1, 1))
		return 0;
	for (int i = 0; i < count; i++) {
		sink += snprintf(NULL, 0, "%d %d", i, sink) + snprintf(NULL, 0, "%x %d", sink, i);
		sink += snprintf(NULL, 0, "%o %d", i, sink) + snprintf(NULL, 0, "%u %d", sink, i);
	}
	return sink;
}

__attribute__((cold)) KEPT void complain(void)
{
	sink++;
}

KEPT int with_cold_part(int fails)
{
	if (fails) {
		complain();
		return sink;
	}
	return one;
}

#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
int for_each_cpu(int number)
{
	return number * sink;
}

static int chosen_implementation(void)
{
	return sink;
}

__attribute__((used)) static int (*choose(void))(void)
{
	return chosen_implementation;
}

int indirect(void) __attribute__((ifunc("choose")));

static void clones(void)
{
	int (*volatile whole)(int) = split;
	for (int i = 0; i < 100; i++)
		scale(one + 10, 7);
	for (int i = 0; i < 5; i++) {
		scale(one + 10, one + 2);
		sink = whole(0) + whole(1) + split(one) + split(one + 1);
		sink = with_cold_part(0) + with_cold_part(1) + for_each_cpu(i) + indirect();
	}
}

static void chosen_doze(void)
{
	usleep(20000);
	NO_TAIL_CALL;
}

__attribute__((used)) static void (*choose_doze(void))(void)
{
	return chosen_doze;
}

void indirect_doze(void) __attribute__((ifunc("choose_doze")));

static void doze(void)
{
	indirect_doze();
}

int twin_a(int number)
{
	return number * 77 + sink;
}

int twin_b(int number)
{
	return number * 77 + sink;
}

static void twins(void)
{
	int (*volatile functions[])(int) = { twin_a, twin_b };
	sink = functions[0](1) + functions[1](2);
}

KEPT int dispatch(int operation)
{
	switch (operation) {
	case 0:
		return sink + 3;
	case 1:
		return sink * 5;
	case 2:
		return sink / 7;
	case 3:
		return sink ^ one;
	case 4:
		return sink - one;
	default:
		return 0;
	}
}

/* It ends in a jump to another library. */
KEPT void request(int microseconds)
{
	usleep(microseconds);
}

static void requests(void)
{
	for (int i = 0; i < 6; i++)
		request(dispatch(i) * 0 + (i == 3 ? 200000 : 1000));
}

static jmp_buf escape;

KEPT void jump_out(void)
{
	longjmp(escape, 1);
}

static void jump_and_sleep(void)
{
	if (!setjmp(escape))
		jump_out();
	usleep(500000);
	sink = dispatch(0);
}

#ifdef WITH_STACK_TRICKS
static ucontext_t home, fibers[2];

KEPT void yield(int fiber)
{
	swapcontext(&fibers[fiber], &home);
}

KEPT void fiber_step(int fiber)
{
	yield(fiber);
	NO_TAIL_CALL;
}

static void run_fiber(int fiber)
{
	for (int i = 0; i < 10; i++)
		fiber_step(fiber);
}

KEPT void count_callers(void)
{
	void *addresses[16];
	printf("%d callers\n", backtrace(addresses, 16));
	NO_TAIL_CALL;
}

static void stack_tricks(void)
{
	static char stacks[2][1 << 16];
	for (int i = 0; i < 2; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
		fibers[i].uc_link = &home;
		makecontext(&fibers[i], (void (*)(void))run_fiber, 1, i);
	}
	for (int turn = 0; turn < 22; turn++)
		swapcontext(&home, &fibers[turn % 2]);
	count_callers();
}
#endif

int main(int argc, char **argv)
{
#define WORKLOAD(name) { #name, name }
	static const struct {
		const char *name;
		void (*run)(void);
	} workloads[] = {
		WORKLOAD(loop),         WORKLOAD(recursion),      WORKLOAD(clones), WORKLOAD(twins),
		WORKLOAD(requests),     WORKLOAD(jump_and_sleep), WORKLOAD(doze),
#ifdef WITH_STACK_TRICKS
		WORKLOAD(stack_tricks),
#endif
	};
	for (int word = 1; word < argc; word++)
		for (size_t i = 0; i < sizeof(workloads) / sizeof(workloads[0]); i++)
			if (strcmp(argv[word], workloads[i].name) == 0)
				workloads[i].run();
	return 0;
}
