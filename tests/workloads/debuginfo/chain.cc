// SPDX-License-Identifier: GPL-2.0-or-later
// Hot code inlined through a template, a lambda and an anonymous namespace, beside much of the
// standard library for the comparison with llvm-symbolizer.
#include <algorithm>
#include <ctime>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#define INLINE __attribute__((always_inline))

namespace
{
struct Mixer {
	INLINE unsigned long inner(unsigned long x) const
	{
		return x / (x % 1021 + 3) + x * 31 + 7; // the hot line
	}
};
} // namespace

namespace shapes
{
template <typename Step> inline INLINE unsigned long middle(unsigned long x, Step step)
{
	return step(x) ^ 5;
}

__attribute__((noinline)) unsigned long outer(unsigned long x)
{
	for (int i = 0; i < 100000; i++)
		x = middle(x, [](unsigned long y) INLINE { return Mixer().inner(y); });
	return x;
}

__attribute__((noinline)) size_t count_words(char **words)
{
	std::map<std::string, std::vector<size_t>> places;
	std::unordered_map<size_t, std::string> by_length;
	std::vector<std::string> sorted;

	for (size_t i = 0; words[i]; i++) {
		places[words[i]].push_back(i);
		sorted.emplace_back(words[i]);
	}
	std::stable_sort(sorted.begin(), sorted.end());
	for (const auto &word : sorted)
		by_length[word.size()] += word;
	return places.size() + by_length.size();
}
} // namespace shapes

int main(int, char **argv)
{
	unsigned long x = shapes::count_words(argv);

	while (std::clock() < CLOCKS_PER_SEC / 5)
		x = shapes::outer(x);
	return x == 42;
}
