// Coroutines that go on long after their first leg, beside functions that only look special.
#include <coroutine>

struct Job {
	struct promise_type {
		Job get_return_object()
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

struct Server {
	Server();
	Job serve(int request);
	int last = 0;
};

// Its two variants have two symbols and one address.
Server::Server() = default;

Job Server::serve(int request)
{
	co_await std::suspend_always{};
	last = request;
}

static Job fetch()
{
	co_await std::suspend_always{};
}

// It returns a coroutine's handle, and is none itself.
Job start()
{
	return fetch();
}

int main()
{
	Server server;
	server.serve(7).handle.resume();
	start().handle.resume();
}
