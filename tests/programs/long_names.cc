/* Ordinary C++, whose names are far longer than a table's column. One lookup waits for a lock. */
#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace warehouse::inventory::replication::detail
{
using Shelves = std::map<std::string, std::vector<std::map<std::string, std::string>>>;

template <typename Store> class ReplicatedCatalogue
{
	std::mutex lock;

      public:
	__attribute__((noinline)) void look_up(const Store &, const Store &)
	{
		const std::lock_guard<std::mutex> held(lock);
		std::this_thread::sleep_for(std::chrono::microseconds(200));
	}

	__attribute__((noinline)) void rebuild(const Store &)
	{
		const std::lock_guard<std::mutex> held(lock);
		std::this_thread::sleep_for(std::chrono::milliseconds(30));
	}
};
} // namespace warehouse::inventory::replication::detail

int main()
{
	namespace detail = warehouse::inventory::replication::detail;
	detail::ReplicatedCatalogue<detail::Shelves> catalogue;
	const detail::Shelves shelves;
	std::thread builder([&] { catalogue.rebuild(shelves); });
	for (int i = 0; i < 40; i++)
		catalogue.look_up(shelves, shelves);
	builder.join();
	return 0;
}
