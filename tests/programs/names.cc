/* Functions of every kind of linkage, here and in libnames_library.so. */
#include <cstdio>

extern "C" int exported(int number);

namespace shapes
{
struct Square {
	int side;
	int area() const;
};

int Square::area() const
{
	return side * side;
}

template <typename T> T twice(T value)
{
	return value + value;
}
} // namespace shapes

static int overloaded(int value)
{
	return value + 1;
}

static int overloaded(const char *text)
{
	return text[0];
}

int main()
{
	int (*volatile by_address)(int) = exported;
	int sum = shapes::Square{ 3 }.area() + shapes::twice(2) + overloaded(1) + overloaded("a");
	printf("%d\n", sum + by_address(1));
	return 0;
}
