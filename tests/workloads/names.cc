// Functions whose names are mangled.
#include <vector>

#include "burn.h"

namespace
{
APART void hidden(int)
{
	BURN(60);
}
} // namespace

namespace shop
{
template <typename T, int N> struct Basket {
	APART void weigh(const T &) const
	{
		BURN(60);
	}
};
} // namespace shop

APART int main()
{
	auto lambda = [](long) __attribute__((noipa))
	{
		BURN(60);
	};

	hidden(1);
	shop::Basket<std::vector<int>, 3>().weigh({});
	lambda(2);
}
