/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The segment being made, and the earlier ones that still wait for names. */
#pragma once

#include "resolve/open_segment.h"
#include "resolve/resolver.h"

struct drafts {
	const struct resolver_options *options;
	struct draft *current;
	VEC(struct draft *) closed; /* oldest first */
	struct name_job *job;	    /* the one that is out */
	struct map coded;	    /* the functions whose code has been asked for */
};

void drafts_init(struct drafts *drafts, const struct resolver_options *options);
void drafts_deinit(struct drafts *drafts);
/* Whether the current segment is as large as a segment should be. */
bool drafts_is_full(const struct drafts *drafts);
/* Ends the current segment at `time`, and starts the next. */
void drafts_turn(struct drafts *drafts, uint64_t time);
/* Asks again for provisional names, and lets go of closed drafts that wait for nothing. */
void drafts_review(struct drafts *drafts);
/* Emits every draft's new rows; the current one reaches to `time`. */
void drafts_flush(struct drafts *drafts, uint64_t time);
