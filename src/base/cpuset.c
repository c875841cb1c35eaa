// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses and prints sets of CPUs. */
#include "base/cpuset.h"

#include <ctype.h>

#include "base/file.h"

#define SPACE " \t\r\n"

unsigned cpuset_count(const struct cpuset *set)
{
	unsigned count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		count += (unsigned)__builtin_popcountll(set->words[i]);
	return count;
}

unsigned cpuset_next(const struct cpuset *set, unsigned from)
{
	for (; from < CPUSET_MAX; from = (from | 63) + 1) {
		uint64_t rest = set->words[from / 64] >> from % 64;

		if (rest)
			return from + (unsigned)__builtin_ctzll(rest);
	}
	return CPUSET_MAX;
}

void cpuset_intersect(struct cpuset *set, const struct cpuset *other)
{
	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		set->words[i] &= other->words[i];
}

/* Reads a CPU's number and the space around it. */
static bool cpuset_take_number(const char **at, unsigned long *cpu)
{
	char *end;

	*at += strspn(*at, SPACE);
	if (!isdigit((unsigned char)**at))
		return false;
	*cpu = strtoul(*at, &end, 10);
	*at = end + strspn(end, SPACE);
	return true;
}

bool cpuset_parse(struct cpuset *set, const char *list, struct error *err)
{
	for (const char *at = list; *(at += strspn(at, "," SPACE));) {
		unsigned long first = 0;
		bool valid = cpuset_take_number(&at, &first);
		unsigned long last = first;

		if (valid && *at == '-') {
			at++;
			valid = cpuset_take_number(&at, &last) && first <= last;
		}
		if (!valid)
			return error_usage(err, "'%s' is not a list of CPUs; write it like 0-3,8",
					   list);
		if (last >= CPUSET_MAX)
			return error_usage(err, "there is no CPU %lu; the highest possible is %d",
					   last, CPUSET_MAX - 1);
		while (first <= last)
			cpuset_add(set, (unsigned)first++);
	}
	return true;
}

bool cpuset_read(struct cpuset *set, const char *path, struct error *err)
{
	AUTO_FREE char *list = file_read_text("%s", path);

	*set = (struct cpuset){ 0 };
	return list ? cpuset_parse(set, list, err) : error_errno(err, "cannot read %s", path);
}

char *cpuset_format(const struct cpuset *set)
{
	struct buffer list = { 0 };

	cpuset_for_each(cpu, set) {
		if (!cpuset_has(set, cpu - 1))
			buffer_printf(&list, "%s%u", list.count ? "," : "", cpu);
		else if (!cpuset_has(set, cpu + 1))
			buffer_printf(&list, "-%u", cpu);
	}
	return buffer_text(&list);
}
