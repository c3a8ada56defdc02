/* Uses templates from system headers, which qprof_instrument() keeps out of the profile. */
#include <algorithm>
#include <qprof.h>
#include <vector>

static int left_out(int i)
{
	return i * 7 % 10;
}

static int smallest(std::vector<int> &numbers)
{
	std::sort(numbers.begin(), numbers.end());
	return numbers.front();
}

int main()
{
	std::vector<int> numbers;
	for (int i = 0; i < 10; i++)
		numbers.push_back(left_out(i));
	return smallest(numbers);
}
