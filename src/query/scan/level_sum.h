/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A level at one moment, as plain samples: one for each thread and stack that has a part of it. */
#pragma once

#include "profile/profile.h"

/* Starts as `{ 0 }`. */
struct level_sum {
	VEC(struct sample_row) rows;
	VEC(uint32_t) counts; /* how many rows each stands for */
};

/* The segment that holds the moment just before `to`, where 0 is the end; or NULL. */
const struct segment *level_segment(const struct profile *profile, uint64_t to);
/* Replaces what it held. */
void level_sum_build(struct level_sum *sum, const struct segment *segment, uint32_t event,
		     uint64_t to);
void level_sum_deinit(struct level_sum *sum);
