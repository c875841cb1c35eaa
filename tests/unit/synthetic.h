/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Seeded profiles that use every table, for the tests of recordings. */
#pragma once

#include "profile/profile.h"

struct chunk_list {
	struct chunk **at;
	size_t count, capacity;
};

/* Adds chunks in which every field has any value that it may, with up to `rows` to a table. */
void synthetic_chunks(struct chunk_list *list, uint64_t seed, unsigned segments, unsigned rows);
void synthetic_free(struct chunk_list *list);
/* Fails the test unless both hold the same rows in the same segments. */
void synthetic_assert_equal(const struct profile *a, const struct profile *b);
