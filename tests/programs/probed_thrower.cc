// Throws through a function of its own and through qsort(), and then sleeps.
#include <cstdio>
#include <cstdlib>
#include <unistd.h>

extern "C" __attribute__((noinline)) void risky(bool fail)
{
	if (fail)
		throw 1;
	std::puts("fine");
}

static int refuse_to_compare(const void * /*left*/, const void * /*right*/)
{
	throw 2;
}

extern "C" void throw_through(void (*dispatch)(void (*)()))
{
	try {
		dispatch([] { throw 3; });
	} catch (int) {
		std::puts("caught");
	}
}

int main()
{
	int numbers[] = { 2, 1 };
	try {
		std::qsort(numbers, 2, sizeof(numbers[0]), refuse_to_compare);
	} catch (int) {
		std::puts("caught");
	}
	for (volatile int turn = 0; turn < 3; turn = turn + 1) {
		try {
			risky(turn == 1);
		} catch (int) {
			std::puts("caught");
			usleep(500000);
		}
	}
}
