/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps a profile that is read from a file near its `memory_target`, and forgets no sample. Its
 * oldest segments are swapped out, and a scan reads them back one at a time.
 */
#pragma once

#include "profile/profile.h"

/* Starts as `{ 0 }`, and outlasts the last query of the profile. */
struct budget {
	struct swap *swap;
	uint64_t unchecked; /* bytes added since the profile was last measured */
	bool cannot_swap;
	struct error why_not;
};

/* In place of profile_add(). Fails if what cannot be swapped out passes `memory_limit`. */
bool budget_add(struct budget *budget, struct profile *profile, const struct chunk *chunk,
		struct error *err);
void budget_deinit(struct budget *budget);

/* How many paths the scans of this profile keep from one segment to the next; 0 for all. */
static inline size_t budget_paths(const struct profile *profile)
{
	return profile->memory_target / 512;
}
