/* Stacks that do not unwind call by call: jumps, signal handlers, fibers and deep recursion. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "awkward.h"

static jmp_buf target;

/* These may be inlined, and then share their caller's stack pointer. */
static void b(void)
{
	longjmp(target, 1);
}

static void a(void)
{
	b();
}

/* Its frame is larger than those that the jump left. */
static TRACED void c(void)
{
	volatile char large[4096];
	large[0] = 0;
}

static TRACED void jump(void)
{
	if (!setjmp(target))
		a();
	usleep(200000);
	c();
}

static void *builtin_target[5];

static TRACED void leap(void)
{
	__builtin_longjmp(builtin_target, 1);
}

static TRACED void run_up(void)
{
	leap();
}

static TRACED void unseen_jumps(void)
{
	for (volatile int i = 0; i < 100; i++)
		if (!__builtin_setjmp(builtin_target))
			run_up();
}

static volatile long handled, worked;
static sigjmp_buf escape;

static TRACED void in_handler(void)
{
	handled++;
}

static TRACED void handler(int number)
{
	in_handler();
	if (number == SIGUSR1)
		siglongjmp(escape, 1);
}

static TRACED void work(void)
{
	worked++;
}

static UNTRACED void interrupt_often(int number, int flags)
{
	timer_t timer;
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = number };
	struct itimerspec often = { { .tv_nsec = 100000 }, { .tv_nsec = 100000 } };
	sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	insist(!timer_create(CLOCK_MONOTONIC, &event, &timer) &&
	       !timer_settime(timer, 0, &often, NULL));
}

static UNTRACED void work_until_handled(void)
{
	while (handled < 300) {
		errno = EDOM;
		work();
		insist(errno == EDOM);
	}
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	testify("in_handler", handled);
	testify("work", worked);
}

static TRACED void signals(void)
{
	interrupt_often(SIGALRM, 0);
	work_until_handled();
}

static TRACED void below_signal_stack(void)
{
	interrupt_often(SIGALRM, SA_ONSTACK);
	work_until_handled();
}

/* The alternate stack lies above the frames that the handler interrupts. */
static UNTRACED void signal_stack(void)
{
	char memory[1 << 16];
	sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof(memory) }, NULL);
	below_signal_stack();
}

static TRACED void signal_jumps(void)
{
	if (!sigsetjmp(escape, 1))
		interrupt_often(SIGUSR1, 0);
	work_until_handled();
}

static ucontext_t home, fibers[2];

static TRACED void pass(int from)
{
	swapcontext(&fibers[from], &fibers[!from]);
}

static TRACED void ping_step(void)
{
	pass(0);
}

static TRACED void pong_step(void)
{
	pass(1);
}

static TRACED void ping(void)
{
	for (int i = 0; i < 100; i++)
		ping_step();
}

static TRACED void pong(void)
{
	for (int i = 0; i < 100; i++)
		pong_step();
}

static TRACED void two_fibers(void)
{
	char stacks[2][1 << 16];
	for (int i = 0; i < 2; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
		fibers[i].uc_link = &home;
		makecontext(&fibers[i], i ? pong : ping, 0);
	}
	swapcontext(&home, &fibers[0]);
	work();
	swapcontext(&home, &fibers[1]);
	work();
}

static TRACED long descend(long depth)
{
	/* Otherwise the optimizer makes a loop of it. */
	volatile long below = depth > 1 ? descend(depth - 1) : 0;
	return below + 1;
}

static UNTRACED void *descend_in_thread(void *unused)
{
	testify("descend", descend(number_argument()));
	return unused;
}

static UNTRACED void deep(void)
{
	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 20);
	insist(!pthread_create(&thread, &attributes, descend_in_thread, NULL));
	pthread_join(thread, NULL);
}

RUN_SCENARIO(SCENARIO(jump), SCENARIO(unseen_jumps), SCENARIO(signals), SCENARIO(signal_stack),
	     SCENARIO(signal_jumps), SCENARIO(two_fibers), SCENARIO(deep))
