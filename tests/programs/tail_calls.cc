/* Tail calls of every kind. With an argument, chains of them that no stack could hold as calls. */
#include <coroutine>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <sys/mman.h>
#include <ucontext.h>
#include <utility>

#ifdef __clang__
#define APART extern "C" __attribute__((weak))
#else
#define APART extern "C" __attribute__((noipa))
#endif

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

/* Clang leaves such an argument where it is, so nothing in the code tells its size. */
template <size_t size> struct Bulk {
	long words[size];
};

template <size_t size> __attribute__((noinline)) long add_up(Bulk<size> bulk)
{
	long sum = 0;
	for (volatile long &word : bulk.words)
		sum = sum * 3 % 1000003 + word;
	return sum;
}

template <size_t size> __attribute__((noinline)) long pass_on(Bulk<size> bulk)
{
	return add_up(bulk);
}

template <size_t size> __attribute__((noinline)) long send_bulk()
{
	Bulk<size> bulk;
	for (size_t i = 0; i < size; i++)
		bulk.words[i] = (long)(i * i);
	volatile long sum = pass_on(bulk);
	return sum;
}

APART int if_asked(const char *answer)
{
	return *answer ? in_libc() : 5;
}

APART int with_buffer()
{
	char buffer[8192];
	buffer[0] = 'y';
	return if_asked(buffer);
}

APART int if_not_asked(const char *answer)
{
	return *answer ? in_libc() : 5;
}

using Step = int (*)();

APART int five()
{
	return 5;
}

/* Clang's jumps read their targets from the red zone. */
APART int through_local_table(Step first, Step second, Step third, long index)
{
	Step table[] = { first, second, third };
	return table[index]();
}

APART int through_either_table(Step first, Step second, const Step *given, long index)
{
	Step table[] = { first, second };
	return (given ? given : table)[index]();
}

__thread Step step_of_thread = in_libc;

APART int through_thread_local()
{
	return step_of_thread();
}

APART int beside_guard_page()
{
	return five();
}

APART int with_guard_page()
{
	char buffer[8192];
	void *page = (void *)(((uintptr_t)buffer + 4095) & -4096);
	if (mprotect(page, 4096, PROT_NONE))
		return 0;
	int result = beside_guard_page();
	return result + mprotect(page, 4096, PROT_READ | PROT_WRITE);
}

APART long descend(long left);

APART long step_down(long left)
{
	return descend(left - 1);
}

/* Only every other call of this recursion takes stack. */
APART long descend(long left)
{
	return left ? step_down(left) * 3 % 1001 + 1 : 0;
}

APART void handler(int)
{
	in_libc();
}

APART void fiber()
{
	in_libc();
}

static void run_fiber()
{
	static char stack[1 << 16];
	static ucontext_t outer, inner;
	getcontext(&inner);
	inner.uc_stack = { stack, 0, sizeof(stack) };
	inner.uc_link = &outer;
	makecontext(&inner, fiber, 0);
	swapcontext(&outer, &inner);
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
	if (argc > 2)
		return printf("%ld\n", descend(atol(argv[2]))) < 0 || through_thread_local();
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
	sum += send_bulk<9>() + send_bulk<300>() + send_bulk<5000>();
	sum += with_buffer() + if_not_asked("");
	sum += through_local_table(five, five, in_libc, 2) + through_thread_local();
	sum += through_either_table(five, in_libc, nullptr, 1) + with_guard_page();
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	run_fiber();
	ends_block();
	try {
		thrown_through(false);
	} catch (int thrown) {
		sum += thrown;
	}
	printf("%ld\n", sum);
}
