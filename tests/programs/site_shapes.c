/*
 * Functions that take and return values in every kind of register, and that end in every way. It
 * calls each once a round, for ROUNDS rounds, and prints a sum that depends on all of the values.
 */
#include <complex.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

struct pair {
	long first, second;
};

struct large {
	long values[9];
};

static volatile long seed = 3, sink;

APART long integers(long a, long b, long c, long d, long e, long f, long g, long h, long i)
{
	return a + 2 * b + 3 * c + 5 * d + 7 * e + 11 * f + 13 * g + 17 * h + 19 * i;
}

APART double complex reals(double a, double b, double c, double d, double e, double f, double g,
			   double h)
{
	return a + 2 * b + 3 * c + 5 * d + (7 * e + 11 * f + 13 * g + 17 * h) * I;
}

APART long double complex extended(long double a)
{
	return a * 3 + (a + 1) * I;
}

APART struct pair in_two_registers(long a)
{
	return (struct pair){ a + 1, a * 7 };
}

APART struct large in_memory(long a)
{
	return (struct large){ { a, [8] = a + 2 } };
}

APART double variadic(int count, ...)
{
	va_list list;
	va_start(list, count);
	double sum = 0;
	while (count--)
		sum = sum * 2 + va_arg(list, double);
	va_end(list);
	return sum;
}

#if defined(__x86_64__)
#define WIDE(name, size, feature)                                                                  \
	typedef double name##_vector __attribute__((vector_size(size)));                           \
	APART __attribute__((target(feature))) name##_vector name(name##_vector a,                 \
								  name##_vector b)                 \
	{                                                                                          \
		return a * b;                                                                      \
	}                                                                                          \
	APART __attribute__((target(feature))) static double call_##name(double x)                 \
	{                                                                                          \
		name##_vector a = { 0 };                                                           \
		return name(a + x, a + 2)[(size) / sizeof(x) - 1];                                 \
	}
WIDE(avx, 32, "avx")
WIDE(avx512, 64, "avx512f")

static double wide(double x)
{
	return (__builtin_cpu_supports("avx") ? call_avx(x) : 0) +
	       (__builtin_cpu_supports("avx512f") ? call_avx512(x) : 0);
}
#else
#define wide(x) (x)
#endif

/* A compiler may see which registers this leaves alone, and keep values in them across it. */
APART static long thrifty(long a)
{
	return a ^ seed;
}

APART double trusting(long a, long b, long c, double x, double y)
{
	return (double)(thrifty(a) * b + c) * x + y;
}

APART __attribute__((cold)) long rarely(long a)
{
	return sink = a;
}

APART long with_cold_return(long a)
{
	return a == seed ? rarely(a) + rarely(a + 1) : a;
}

#define CASE(n)                                                                                    \
	case n:                                                                                    \
		sink = n;                                                                          \
		return a * ((n) + 3) + seed;
#define CASES(n) CASE(n##0) CASE(n##1) CASE(n##2) CASE(n##3) CASE(n##4) CASE(n##5) CASE(n##6)

APART long with_jump_table(long a)
{
	switch (a + 20) {
		CASES(1) CASES(2)
	}
	return 0;
}

APART void with_loop_at_entry(volatile long *left)
{
	while (--*left)
		;
}

#define ELEVEN_ARGUMENTS                                                                           \
	long a, long b, long c, long d, long e, long f, long g, long h, char i, __int128 j, long k

APART long weigh(ELEVEN_ARGUMENTS)
{
	return a + b + c + d + e + f + 2 * g + 3 * h + 5 * i + 7 * (long)(j + (j >> 64)) + 11 * k;
}

APART long with_tail_call_on_stack(ELEVEN_ARGUMENTS)
{
	return weigh(b, a, c, d, e, f, g, h, i, j, k + 1);
}

APART long with_tail_call(long a)
{
	return with_jump_table(a + 1);
}

APART __attribute__((no_instrument_function)) long left_out(long a)
{
	return a + seed;
}

int main(int argc, char **argv)
{
	double sum = 0;
	for (long rounds = argc > 1 ? atol(argv[1]) : 1; rounds--;) {
		long n = seed;
		double x = (double)n;
		volatile long left = 5;
		double complex z = reals(x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7);
		long double complex long_z = extended(x);
		struct pair pair = in_two_registers(n);
		with_loop_at_entry(&left);
		sum += (double)(integers(n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7,
					 n + 8) +
				pair.first * pair.second + in_memory(n).values[8] +
				with_cold_return(n) + with_tail_call(n) + left_out(n) +
				with_tail_call_on_stack(n, 2, 3, 4, 5, 6, 7, 8, 9,
							(__int128)n << 64 | 10, 11));
		sum += creal(z) * cimag(z) + (double)(creall(long_z) * cimagl(long_z));
		sum += variadic(3, x, x + 1, x + 2) + wide(x) + trusting(n, n + 1, n + 2, x, x + 1);
	}
	printf("sum %.0f\n", sum);
	return 0;
}
