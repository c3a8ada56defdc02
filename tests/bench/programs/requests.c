/* Makes COUNT short requests, of which one in 80 is slow. With a second argument they have tags. */
#include <stdio.h>
#include <stdlib.h>

#include <qprof.h>

static volatile unsigned sink;

__attribute__((no_instrument_function)) static void compute(int rounds)
{
	for (int i = 0; i < rounds; i++)
		sink = sink * 31 + 1;
}

__attribute__((noinline)) static void rehash(void)
{
	compute(3000);
}

__attribute__((noinline)) static void request(long number, const char *session)
{
	if (session) {
		qprof_tag_int("id", number);
		qprof_tag_text("session", session);
	}
	compute(200);
	if (number % 80 == 0)
		rehash();
}

int main(int argc, char **argv)
{
	char session[32];
	for (long number = 0, count = argc > 1 ? strtol(argv[1], NULL, 10) : 0; number < count;
	     number++) {
		if (argc > 2)
			snprintf(session, sizeof(session), "s%lx", number);
		request(number, argc > 2 ? session : NULL);
	}
	return 0;
}
