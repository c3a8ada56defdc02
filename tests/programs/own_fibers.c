/* Two fibers with a hand-written switch of stacks, for x86-64. Each yields ten times. */
#include <stdio.h>

void switch_stacks(void **from, void *to);
__asm__(".text\n"
	"switch_stacks:\n"
	"push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
	"mov %rsp, (%rdi); mov %rsi, %rsp\n"
	"pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret");

#define STACK_WORDS 8192
#define SAVED_WORDS 6

static void *home, *fibers[2];
static int current;

__attribute__((noipa)) void yield(void)
{
	switch_stacks(&fibers[current], home);
}

static void run_fiber(void)
{
	for (;;)
		yield();
}

int main(void)
{
	static _Alignas(16) void *stacks[2][STACK_WORDS];
	for (int i = 0; i < 2; i++) {
		stacks[i][STACK_WORDS - 2] = run_fiber;
		fibers[i] = &stacks[i][STACK_WORDS - 2 - SAVED_WORDS];
	}
	for (int turn = 0; turn < 20; turn++) {
		current = turn % 2;
		switch_stacks(&home, fibers[current]);
	}
	puts("done");
	return 0;
}
