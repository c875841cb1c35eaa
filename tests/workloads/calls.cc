// SPDX-License-Identifier: GPL-2.0-or-later
// Calls C++ functions known numbers of times. Exceptions leave some of the calls.
#include <stdexcept>
#include <string>

static volatile int sink;

namespace app
{
struct Parser {
	__attribute__((noipa)) void parse(int, const char *) const
	{
		sink = 1;
	}
	__attribute__((noipa)) void parse(const std::string &)
	{
		sink = 2;
	}
};

template <typename A, typename B> __attribute__((noipa)) A convert(B value)
{
	return sink = value;
}

__attribute__((noipa)) void thrower(int number)
{
	if (number % 2)
		throw std::runtime_error("odd");
	sink = 3;
}

__attribute__((noipa)) void passes_on(int number)
{
	thrower(number);
	sink = 4;
}
} // namespace app

int main()
{
	app::Parser parser;
	int caught = 0;

	for (int i = 0; i < 3; i++)
		parser.parse(i, "");
	parser.parse("text");
	for (int i = 0; i < 2; i++)
		app::convert<long, short>(1);
	app::convert<int, char>(1);
	for (int i = 0; i < 10; i++) {
		try {
			app::passes_on(i);
		} catch (const std::runtime_error &) {
			caught++;
		}
	}
	return caught != 5;
}
