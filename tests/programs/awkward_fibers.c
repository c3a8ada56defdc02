/* Fibers that end, pile up, move and are switched in every way that C programs have. */
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <ucontext.h>
#include <unistd.h>

#include "awkward.h"
#include "stopwatch.h"

#define STACK_SIZE ((size_t)64 << 10)
#define NAP_US 50000

static ucontext_t home, context, *running = &context;
static volatile long sink;

static TRACED void work(void)
{
	sink++;
}

static TRACED void yield(void)
{
	swapcontext(running, &home);
}

static UNTRACED void make(ucontext_t *fiber, void (*body)(void), void *stack, size_t size)
{
	insist(stack && !getcontext(fiber));
	fiber->uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
	fiber->uc_link = &home;
	makecontext(fiber, body, 0);
}

static UNTRACED void testify_memory(const char *moment)
{
	long pages = 0, mappings = 0;
	char line[512];
	FILE *file = fopen("/proc/self/statm", "r");
	insist(file && fgets(line, sizeof(line), file) && !fclose(file));
	/* The second and third fields are the resident pages, and those of them that are shared. */
	char *at = strchr(line, ' ');
	pages = strtol(at, &at, 10);
	pages -= strtol(at, NULL, 10);
	insist((file = fopen("/proc/self/maps", "r")) != NULL);
	while (fgets(line, sizeof(line), file))
		mappings++;
	fclose(file);
	printf("{\"function\": \"%s\", \"bytes\": %ld, \"mappings\": %ld}\n", moment,
	       pages * sysconf(_SC_PAGESIZE), mappings);
}

static TRACED void request(void)
{
	work();
	if (strcmp(arguments[3], "swapcontext") == 0)
		swapcontext(&context, &home);
	else if (strcmp(arguments[3], "setcontext") == 0)
		setcontext(&home);
}

/* Each gets a new stack, whose size and address vary. */
static TRACED void requests(void)
{
	long long start = stopwatch_now();
	for (long i = 0; i < number_argument(); i++) {
		if (i == 1000)
			testify_memory("before");
		size_t size = STACK_SIZE - i % 7 * 4096;
		void *stack = malloc(size);
		make(&context, request, stack, size);
		swapcontext(&home, &context);
		free(stack);
	}
	testify_memory("after");
	stopwatch_print("requests", start);
	usleep(NAP_US);
}

static TRACED void wait_once(void)
{
	yield();
	work();
}

static TRACED void crowd(void)
{
	size_t count = number_argument(), size = 16 << 10;
	ucontext_t *fibers = malloc(count * sizeof(*fibers));
	char *stacks = malloc(count * size);
	memset(stacks, 1, count * size);
	memset(fibers, 1, count * sizeof(*fibers));
	testify_memory("before");
	for (running = fibers; running < fibers + count; running++) {
		make(running, wait_once, stacks + (running - fibers) * size, size);
		swapcontext(&home, running);
	}
	testify_memory("after");
	for (running = fibers; running < fibers + count; running++)
		swapcontext(&home, running);
	free(stacks);
	free(fibers);
}

static TRACED void travel(void)
{
	for (int i = 0; i < 10; i++)
		wait_once();
}

static TRACED void *host(void *unused)
{
	swapcontext(&home, &context);
	return unused;
}

static TRACED void migration(void)
{
	static char stack[STACK_SIZE];
	make(&context, travel, stack, sizeof(stack));
	for (int i = 0; i <= 10; i++) {
		pthread_t thread;
		insist(!pthread_create(&thread, NULL, host, NULL) && !pthread_join(thread, NULL));
	}
}

/* The calls after the first return overwrite the stack below the saved context. */
static TRACED void go_back(void)
{
	volatile char litter[512];
	for (size_t i = 0; i < sizeof(litter); i++)
		litter[i] = 0x55;
	setcontext(&context);
}

static TRACED void repeat(void)
{
	swapcontext(&context, &home);
	work();
	if (sink < 3)
		go_back();
}

static TRACED void resumed_twice(void)
{
	static char stack[STACK_SIZE];
	make(&context, repeat, stack, sizeof(stack));
	swapcontext(&home, &context);
	swapcontext(&home, &context);
	testify("work", sink);
}

/* The entry has no hooks, so only the return from swapcontext() tells that the fiber has ended. */
static UNTRACED void plain_entry(void)
{
	work();
}

static TRACED void nap_after_link(void)
{
	static char stack[STACK_SIZE];
	make(&context, plain_entry, stack, sizeof(stack));
	swapcontext(&home, &context);
	usleep(NAP_US);
}

static TRACED void add_up(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j)
{
	testify("sum", a + b + c + d + e + f + g + h + i + j);
}

static TRACED void many_arguments(void)
{
	static char stack[STACK_SIZE];
	make(&context, work, stack, sizeof(stack));
	makecontext(&context, (void (*)(void))add_up, 10, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512);
	swapcontext(&home, &context);
}

static TRACED void first_tenant(void)
{
	wait_once();
}

static TRACED void second_tenant(void)
{
	wait_once();
}

/* Two fibers take turns on one stack, which is saved and restored around each turn. */
static TRACED void shared_stack(void)
{
	static char stack[STACK_SIZE], saved[2][STACK_SIZE];
	static ucontext_t fibers[2];
	for (int turn = 0; turn < 4; turn++) {
		running = &fibers[turn % 2];
		if (turn < 2)
			make(running, turn ? second_tenant : first_tenant, stack, sizeof(stack));
		else
			memcpy(stack, saved[turn % 2], sizeof(stack));
		swapcontext(&home, running);
		memcpy(saved[turn % 2], stack, sizeof(stack));
	}
}

static jmp_buf jump_targets[2];

static TRACED void jump_across(int from)
{
	if (!_setjmp(jump_targets[from]))
		_longjmp(jump_targets[!from], 1);
}

static TRACED void jumper(void)
{
	for (int i = 0; i < 10; i++)
		jump_across(1);
	_longjmp(jump_targets[0], 1);
}

/* As in QEMU, a context only starts the fiber, and longjmp() does the switching. */
static TRACED void long_jumps(void)
{
	static char stack[STACK_SIZE];
	make(&context, jumper, stack, sizeof(stack));
	if (!_setjmp(jump_targets[0]))
		setcontext(&context);
	for (int i = 0; i < 10; i++)
		jump_across(0);
}

/* Saves the registers on the stack and its pointer in `*from`, and goes on at `to`. */
void switch_stacks(void **from, void *to);
#if defined(__x86_64__)
#define SAVED_WORDS 8
#define ENTRY_WORD 6
__asm__(".text\nswitch_stacks:\n"
	"push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
	"mov %rsp, (%rdi); mov %rsi, %rsp\n"
	"pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n");
#else
#define SAVED_WORDS 12
#define ENTRY_WORD 11
__asm__(".text\nswitch_stacks:\n"
	"stp x19, x20, [sp, -96]!; stp x21, x22, [sp, 16]; stp x23, x24, [sp, 32]\n"
	"stp x25, x26, [sp, 48]; stp x27, x28, [sp, 64]; stp x29, x30, [sp, 80]\n"
	"mov x2, sp; str x2, [x0]; mov sp, x1\n"
	"ldp x21, x22, [sp, 16]; ldp x23, x24, [sp, 32]; ldp x25, x26, [sp, 48]\n"
	"ldp x27, x28, [sp, 64]; ldp x29, x30, [sp, 80]; ldp x19, x20, [sp], 96; ret\n");
#endif

/* The main stack's, and then the fibers'. */
static void *stack_pointers[3];

static UNTRACED void *prepare_stack(int index, void (*body)(void))
{
	static _Alignas(16) void *stacks[2][STACK_SIZE / sizeof(void *)];
	void **sp = (void **)(stacks + index) - SAVED_WORDS;
	sp[ENTRY_WORD] = (void *)body;
	return sp;
}

static TRACED void hand_over(int from)
{
	switch_stacks(&stack_pointers[from], stack_pointers[(from + 1) % 3]);
}

static TRACED void large_frame(void)
{
	volatile char buffer[20000];
	buffer[0] = 0;
	hand_over(2);
	sink += buffer[0];
}

static TRACED void napper(void)
{
	hand_over(1);
	usleep(NAP_US);
	switch_stacks(&stack_pointers[1], stack_pointers[2]);
	usleep(NAP_US);
	for (;;)
		hand_over(1);
}

static TRACED void roomy(void)
{
	for (;;)
		large_frame();
}

static TRACED void by_hand(void)
{
	stack_pointers[1] = prepare_stack(1, napper);
	stack_pointers[2] = prepare_stack(2, roomy);
	for (int i = 0; i < 10; i++)
		hand_over(0);
}

static TRACED void dozer(void)
{
	switch_stacks(&stack_pointers[1], stack_pointers[0]);
	for (int i = 0; i < 6; i++)
		usleep(NAP_US);
	work();
	switch_stacks(&stack_pointers[1], stack_pointers[0]);
}

static TRACED void innocent(void)
{
	switch_stacks(&stack_pointers[0], stack_pointers[1]);
}

/* A recorder drains several times before the hooks notice the third switch. */
static TRACED void long_unseen(void)
{
	stack_pointers[1] = prepare_stack(1, dozer);
	innocent();
	innocent();
}

static TRACED void one_shot(void)
{
	work();
	switch_stacks(&stack_pointers[1], stack_pointers[0]);
}

static TRACED void start_one(void)
{
	switch_stacks(&stack_pointers[0], prepare_stack(1, one_shot));
}

static TRACED void requests_by_hand(void)
{
	for (int i = 0; i < 100; i++)
		start_one();
}

RUN_SCENARIO(SCENARIO(requests), SCENARIO(crowd), SCENARIO(migration), SCENARIO(resumed_twice),
	     SCENARIO(nap_after_link), SCENARIO(many_arguments), SCENARIO(shared_stack),
	     SCENARIO(long_jumps), SCENARIO(by_hand), SCENARIO(requests_by_hand),
	     SCENARIO(long_unseen))
