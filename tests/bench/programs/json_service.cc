// Answers ROUNDS orders with nlohmann-json: parses each, adds it up, and prints a receipt.
#include <nlohmann/json.hpp>

#include "turns.h"

using nlohmann::json;

static std::string make_order()
{
	json order = { { "customer", { { "name", "Zoë" }, { "member", true } } } };
	for (int i = 0; i < 150; i++)
		order["lines"].push_back({ { "article", "A-" + std::to_string(7 * i) },
					   { "quantity", i % 9 + 1 },
					   { "price", 1.25 + i / 8.0 },
					   { "shelves", { i, i + 1, nullptr } } });
	return order.dump(1);
}

__attribute__((noinline)) std::string step(const std::string &text)
{
	json receipt = json::parse(text);
	double total = 0;
	for (json &line : receipt["lines"])
		total += line["quantity"].get<int>() * line["price"].get<double>();
	receipt["total"] = total;
	return receipt.dump();
}

// NOLINTNEXTLINE(bugprone-exception-escape): a failure should end the benchmark
int main(int argc, char **argv)
{
	const std::string order = make_order();
	size_t size = 0;
	for (long long start = 0; next_turn(&start);)
		for (long rounds = argc > 1 ? strtol(argv[1], nullptr, 10) : 1; rounds--;)
			size += step(order).size();
	return size == 0;
}
