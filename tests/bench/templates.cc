// SPDX-License-Identifier: GPL-2.0-or-later
/* Input that keeps a C++ compiler busy for about a minute, in one process. */
#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

template <int N> struct item {
	std::string name;
	long weight;
};

template <int N> long heaviest(const std::vector<std::string> &names)
{
	std::map<std::string, item<N>> by_name;
	std::vector<item<N>> items;

	for (const auto &name : names)
		by_name.emplace(name, item<N>{ name, N }).first->second.weight++;
	for (const auto &entry : by_name)
		items.push_back(entry.second);
	std::stable_sort(items.begin(), items.end(),
			 [](const item<N> &a, const item<N> &b) { return a.weight > b.weight; });
	return items.front().weight;
}

template <int... N>
long sum(const std::vector<std::string> &names, std::integer_sequence<int, N...>)
{
	return (heaviest<N>(names) + ...);
}

long all(const std::vector<std::string> &names)
{
	return sum(names, std::make_integer_sequence<int, 120>());
}
