// Takes 3, 4 and 5 faults in functions with mangled names.
#include "faults.h"

namespace
{
NOINLINE void hidden(int)
{
	FAULT(3);
}
} // namespace

namespace shop
{
template <typename T> struct Box {
};

template <typename T, int N> struct Basket {
	NOINLINE void weigh(const T &) const
	{
		FAULT(4);
	}
};
} // namespace shop

NOINLINE int main()
{
	auto lambda = [](long) __attribute__((noipa))
	{
		FAULT(5);
	};

	hidden(1);
	shop::Basket<shop::Box<int>, 3>().weigh({});
	lambda(2);
}
