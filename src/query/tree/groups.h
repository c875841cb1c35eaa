/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sorts samples into a tree's groups by its keys, and names the groups. */
#pragma once

#include "query/tree/grow.h"

/* A sample, or the last slice of an interval. */
struct group_member {
	const struct segment *segment;
	const struct sample_row *sample;
	const char *waker;
	uint64_t waker_id; /* tells apart wakers of one name */
};

struct groups {
	struct grower *grower;
	struct map by_id;
	size_t named; /* the groups that the tree had before */
	VEC(struct group_sample) newest;
	/* The part of a group's id that each thread of this segment gives. */
	const struct segment *segment;
	VEC(uint64_t) thread_ids;
};

void groups_init(struct groups *groups, struct grower *grower);
void groups_deinit(struct groups *groups);
/* Its group, which is added if it is new. */
uint32_t groups_find(struct groups *groups, const struct group_member *member);
/* Names the new groups, once all their samples have been seen. */
void groups_name(struct groups *groups, const struct profile *profile);
