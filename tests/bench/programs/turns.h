/*
 * Lets rivals take short turns without starting anew (turns.py). A program does its work once, or
 * with TURNS_CPU set, once for each byte of its input and on that CPU.
 */
#pragma once
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../programs/stopwatch.h"

static int takes_turns;

/* The program holds itself there, so that the tool that runs it is free. */
__attribute__((constructor, no_instrument_function)) static void hold_to_cpu(void)
{
	const char *cpu = getenv("TURNS_CPU");
	if (!cpu)
		return;
	unsigned char mask[1024] = { 0 };
	unsigned long number = strtoul(cpu, NULL, 10);
	mask[number / 8 % sizeof(mask)] = 1 << number % 8;
	if (syscall(SYS_sched_setaffinity, 0, sizeof(mask), mask) != 0)
		abort();
	takes_turns = 1;
}

/* Says how long the last turn took, and waits for the next. `*start` is 0 at first. */
static inline __attribute__((no_instrument_function)) int next_turn(long long *start)
{
	if (*start) {
		stopwatch_print("main", *start);
		fflush(stdout);
	}
	if (takes_turns ? getchar() == EOF : *start != 0)
		return 0;
	*start = stopwatch_now();
	return 1;
}
