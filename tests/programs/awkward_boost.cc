/* Boost.Context's fibers, directly and as generators. One is destroyed while it waits. */
#include <boost/context/fiber.hpp>
#include <boost/coroutine2/coroutine.hpp>
#include <unistd.h>

#define TRACED extern "C" __attribute__((noinline))

using Fiber = boost::context::fiber;
using Generator = boost::coroutines2::coroutine<int>;

TRACED void resume(Fiber &fiber)
{
	fiber = std::move(fiber).resume();
}

TRACED void nap_after_yield(Fiber &scheduler)
{
	scheduler = std::move(scheduler).resume();
	usleep(10000);
}

TRACED Fiber napper(Fiber &&scheduler)
{
	for (int i = 0; i < 5; i++)
		nap_after_yield(scheduler);
	return std::move(scheduler);
}

TRACED Fiber idler(Fiber &&scheduler)
{
	for (;;)
		resume(scheduler);
}

TRACED void give(Generator::push_type &consumer, int value)
{
	consumer(value);
}

TRACED void count_up(Generator::push_type &consumer)
{
	for (int i = 0; i < 10; i++)
		give(consumer, i);
}

TRACED void double_up(Generator::push_type &consumer)
{
	for (int value : Generator::pull_type(count_up))
		give(consumer, 2 * value);
}

TRACED void entry()
{
	Fiber first(napper), second(idler);
	while (first) {
		resume(first);
		resume(second);
	}
	int sum = 0;
	for (int value : Generator::pull_type(double_up))
		sum += value;
	if (sum != 90)
		_exit(1);
}

int main()
{
	entry();
}
