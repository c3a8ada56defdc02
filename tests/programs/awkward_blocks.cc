/* Blocks that do not end in the order in which they began, or on the thread where they did. */
#include <coroutine>
#include <qprof.h>
#include <thread>
#include <unistd.h>

#include "awkward.h"
#include "stopwatch.h"

struct Task {
	struct promise_type {
		Task get_return_object()
		{
			return { std::coroutine_handle<promise_type>::from_promise(*this) };
		}
		std::suspend_never initial_suspend()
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
	std::coroutine_handle<promise_type> handle;
};

template <int copy> TRACED Task wait_in_block(const char *name)
{
	long long start = stopwatch_now();
	{
		QPROF_BLOCK(name);
		co_await std::suspend_always{};
	}
	stopwatch_print(name, start);
}

template <int copy> static void interleave()
{
	QPROF_BLOCK("all");
	Task quick = wait_in_block<0>("quick"), slow = wait_in_block<copy>("slow");
	{
		QPROF_BLOCK("loop");
		quick.handle.resume();
		usleep(50000);
	}
	slow.handle.resume();
}

static void one_coroutine()
{
	interleave<0>();
}

static void two_coroutines()
{
	interleave<1>();
}

static void other_thread()
{
	QPROF_BLOCK("all");
	Task quick = wait_in_block<0>("quick");
	std::thread([&] {
		QPROF_BLOCK("loop");
		quick.handle.resume();
		usleep(50000);
	}).join();
	qprof_mark("joined");
}

static void overlapping()
{
	QPROF_BLOCK("all");
	long long start = stopwatch_now();
	{
		QPROF_BLOCK("quick");
		qprof_block_begin("slow");
	}
	stopwatch_print("quick", start);
	usleep(50000);
	qprof_block_end();
}

RUN_SCENARIO(SCENARIO(one_coroutine), SCENARIO(two_coroutines), SCENARIO(other_thread),
	     SCENARIO(overlapping))
