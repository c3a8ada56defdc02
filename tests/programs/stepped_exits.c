/* Unwinds from a signal handler after each instruction of some calls, and of their hooks. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unwind.h>

#define APART __attribute__((noinline))
#define RBP 6

static uintptr_t frame_of_main;
static volatile long right, wrong;

int main(void);

static _Unwind_Reason_Code check_frame(struct _Unwind_Context *context, void *unused)
{
	(void)unused;
	if (_Unwind_GetRegionStart(context) != (uintptr_t)main)
		return _URC_NO_REASON;
	++*(_Unwind_GetGR(context, RBP) == frame_of_main ? &right : &wrong);
	return _URC_END_OF_STACK;
}

/* A step with its signal blocked would end the program, so changes of the mask are passed over. */
static void on_step(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	_Unwind_Backtrace(check_frame, NULL);
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const uint8_t *next = (const uint8_t *)registers[REG_RIP];
	if (next[0] != 0x0f || next[1] != 0x05 || registers[REG_RAX] != SYS_rt_sigprocmask)
		return;
	if (registers[REG_RDX])
		*(uint64_t *)registers[REG_RDX] = 0;
	registers[REG_RAX] = 0;
	registers[REG_RIP] += 2;
}

APART long returns(long value)
{
	__asm__ volatile("" : "+r"(value));
	return value + 1;
}

long (*volatile pointer)(long value) = returns;
long (*variable)(long value) = returns;

APART long jumps(long value)
{
	return returns(returns(value) + value);
}

APART long jumps_through_register(long value)
{
	return pointer(returns(value));
}

APART long jumps_through_memory(long value)
{
	return variable(returns(value));
}

static APART void set_stepping(long is_on)
{
	__asm__ volatile("pushf; andq $~0x100, (%%rsp); or %0, (%%rsp); popf" ::"r"(is_on << 8)
			 : "memory", "cc");
}

int main(void)
{
	frame_of_main = (uintptr_t)__builtin_frame_address(0);
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO },
		  NULL);
	long sum = 0;
	/* The first turn is not stepped, since the library's first look at a function is long. */
	for (volatile long turn = 0; turn < 2; turn++) {
		set_stepping(turn);
		sum += jumps(1) + jumps_through_register(2) + jumps_through_memory(3);
		set_stepping(0);
	}
	printf("%ld %d %ld\n", sum, right > 50, wrong);
}
