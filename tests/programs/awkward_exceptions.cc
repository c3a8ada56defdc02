/* Exceptions that leave calls, with clean-ups on the way. All but one may be inlined. */
#include <cstdio>

namespace app
{
struct Guard {
	~Guard()
	{
		std::puts("released");
	}
};

template <typename T> struct Box {
	static void fail(T value)
	{
		throw value;
	}
};

static void pass_through(int value)
{
	Box<int>::fail(value);
}

static void guarded(int value)
{
	Guard guard;
	pass_through(value);
}

static void recover()
{
	std::puts("recovered");
}

/* Of two functions that catch, in one frame, nothing tells which one a handler belongs to. */
__attribute__((noinline)) static void rethrow(int value)
{
	try {
		guarded(value);
	} catch (int) {
		recover();
		throw;
	}
}

static void attempt(int value)
{
	try {
		rethrow(value);
	} catch (int) {
		recover();
	}
}
} // namespace app

extern "C" void entry()
{
	for (int i = 0; i < 10; i++)
		app::attempt(i);
	app::recover();
}

int main()
{
	entry();
}
