// SPDX-License-Identifier: GPL-2.0-or-later
// C++ work in the standard library's templates.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

int main()
{
	std::mt19937 random(1);
	std::map<std::string, int> counts;
	std::vector<unsigned> numbers(200000);

	for (int round = 0; round < 20; round++) {
		std::generate(numbers.begin(), numbers.end(), std::ref(random));
		std::sort(numbers.begin(), numbers.end());
		for (unsigned number : numbers)
			counts[std::to_string(number % 5000)]++;
	}
	std::printf("%zu\n", counts.size());
}
