/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sets of CPUs, and their lists as in "0-3,8". */
#pragma once

#include "base/error.h"

enum {
	CPUSET_MAX = 8192
};

struct cpuset {
	uint64_t words[CPUSET_MAX / 64];
};

static inline bool cpuset_has(const struct cpuset *set, unsigned cpu)
{
	return cpu < CPUSET_MAX && set->words[cpu / 64] >> cpu % 64 & 1;
}

static inline void cpuset_add(struct cpuset *set, unsigned cpu)
{
	if (cpu < CPUSET_MAX)
		set->words[cpu / 64] |= (uint64_t)1 << cpu % 64;
}

unsigned cpuset_count(const struct cpuset *set);
/* The first member that is `from` or above, or CPUSET_MAX. */
unsigned cpuset_next(const struct cpuset *set, unsigned from);
/* Keeps only the members that `other` has too. */
void cpuset_intersect(struct cpuset *set, const struct cpuset *other);
/* Adds the list's CPUs. Commas or spaces separate its items; an empty list adds none. */
bool cpuset_parse(struct cpuset *set, const char *list, struct error *err);
/* Sets it from a list in a file, such as CPUSET_ONLINE. */
bool cpuset_read(struct cpuset *set, const char *path, struct error *err);
/* The set as a list, which the caller frees. */
char *cpuset_format(const struct cpuset *set);

#define CPUSET_ONLINE "/sys/devices/system/cpu/online"
#define CPUSET_PRESENT "/sys/devices/system/cpu/present"

#define cpuset_for_each(cpu, set)                                     \
	for (unsigned(cpu) = cpuset_next(set, 0); (cpu) < CPUSET_MAX; \
	     (cpu) = cpuset_next(set, (cpu) + 1))
