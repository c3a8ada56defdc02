// Names that are long, overloaded or missing, in a loop that has a period and waits for a lock.
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <unistd.h>

namespace plant::telemetry
{
std::mutex disk;

template <class Key, class Value> struct Cache {
	void flush_to_disk(const std::map<Key, Value> &, int us)
	{
		std::lock_guard<std::mutex> held(disk);
		usleep(us);
	}
};
} // namespace plant::telemetry

int main()
{
	using plant::telemetry::Cache;
	std::thread other([] {
		for (int i = 0; i < 10; i++)
			Cache<std::string, int>().flush_to_disk({}, 1000);
	});
	for (int i = 0; i < 20; i++)
		Cache<std::string, std::map<std::string, double>>().flush_to_disk({}, 2000);
	other.join();
}
