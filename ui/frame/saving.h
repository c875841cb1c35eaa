// SPDX-License-Identifier: GPL-2.0-or-later
/* Saves the profile as a recording, a segment at a time, so that keys are served meanwhile. */
#pragma once

#include "ui/frame/ui_state.h"

/* Starts as `{ 0 }`. */
struct saving {
	struct writer *writer;	    /* NULL unless it is under way */
	char *path;		    /* of the last one begun */
	uint32_t first, next, last; /* the numbers of segments */
};

void saving_deinit(struct saving *saving);
/* "sampletop.svg", or if that exists "sampletop-2.svg" and so on. The caller frees it. */
char *saving_unused_name(const char *extension);

void saving_begin(struct saving *saving, struct ui_state *ui);
/* Writes one segment. At the end it says so, and adds that line to `written`. */
void saving_step(struct saving *saving, struct ui_state *ui, struct buffer *written);
/* Removes the unfinished file. */
void saving_cancel(struct saving *saving);
/* From 0 to 1. */
double saving_done(const struct saving *saving);
