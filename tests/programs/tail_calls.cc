/* Tail calls of every kind. With an argument, chains of them that no stack could hold as calls. */
#include <coroutine>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <utility>

#define APART extern "C" __attribute__((noipa))

static const timespec pause_time = { 0, 2000000 };

APART int in_libc()
{
	return nanosleep(&pause_time, nullptr);
}

APART int through_pointer(int (*const *table)(), long index)
{
	return table[index]();
}

APART long weigh(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
		 long k)
{
	return in_libc() + a + b + c + d + e + f + 2 * g + 3 * h + 5 * i + 7 * j + 11 * k;
}

APART long on_stack(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
		    long k)
{
	return weigh(a, b, c, d, e, f, h, g, k, i, j);
}

extern "C" __attribute__((weak)) void qprof_block_begin(const char *), qprof_block_end();

APART void ends_block()
{
	if (!qprof_block_begin)
		return;
	qprof_block_begin("block");
	in_libc();
	qprof_block_end();
}

APART void thrower()
{
	throw 7;
}

APART void thrown_through(bool is_guarded)
{
	if (!is_guarded)
		return thrower();
	try {
		thrower();
	} catch (int) {
	}
}

APART long pong(long left);

APART long ping(long left)
{
	return left ? pong(left - 1) : 0;
}

APART long pong(long left)
{
	return left ? ping(left - 1) : 1;
}

APART long count_down(long left, long sum)
{
	return left ? count_down(left - 1, sum ^ left) : sum;
}

struct Task {
	struct promise_type {
		Task get_return_object()
		{
			return { std::coroutine_handle<promise_type>::from_promise(*this) };
		}
		std::suspend_always initial_suspend()
		{
			return {};
		}
		std::suspend_never final_suspend() noexcept
		{
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
		}
	};
	std::coroutine_handle<> handle;
};

struct Transfer : std::suspend_always {
	std::coroutine_handle<> to;
	std::coroutine_handle<> await_suspend(std::coroutine_handle<>)
	{
		return to;
	}
};

static Task rally(const Task &other, long turns)
{
	while (turns--)
		co_await Transfer{ {}, other.handle };
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		long length = atol(argv[1]);
		Task first, second;
		first = rally(second, length / 2);
		second = rally(first, length / 2);
		first.handle.resume();
		printf("%ld %ld\n", ping(length), count_down(length, 0));
		return 0;
	}
	int (*const table[])() = { nullptr, in_libc };
	long sum = through_pointer(table, 1) + on_stack(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
	ends_block();
	try {
		thrown_through(false);
	} catch (int thrown) {
		sum += thrown;
	}
	printf("%ld\n", sum);
}
