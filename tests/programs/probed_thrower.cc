// Throws through a function only when it is given an argument.
#include <cstdio>

extern "C" __attribute__((noinline)) void risky(bool fail)
{
	if (fail)
		throw 1;
	std::puts("fine");
}

int main(int argc, char ** /*argv*/)
{
	try {
		risky(argc > 1);
	} catch (int) {
		std::puts("caught");
	}
}
