/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A segment in the making: its builder, and the ids of its modules and frames. A draft outlives
 * its segment's time for as long as some of its frames wait for better names.
 */
#pragma once

#include "capture/role.h"
#include "profile/builder.h"
#include "symbols/symbols.h"

struct draft_frame {
	size_t row; /* where it was last put among a chunk's frames */
	uint64_t offset;
	uint64_t start, size; /* of its function */
	uint32_t function;
	struct role role;
	bool was_leaf;
};

struct draft_module {
	struct module *module; /* held */
	struct module_row row;
	struct map frames; /* offset to id */
	/* Lists of frame ids. */
	VEC(uint32_t) want_lines, want_code, provisional;
};

struct draft {
	struct builder builder;
	uint32_t number;
	VEC(struct draft_frame) frames; /* by id */
	VEC(struct draft_module *) modules;
	struct map module_index; /* struct module * to struct draft_module * */
	bool no_lines;
	bool in_job; /* a name job that is out points into it */
};

struct draft *draft_create(uint32_t number, uint64_t start, bool no_lines);
void draft_destroy(struct draft *draft);

/* The frame's id. A new frame is named from its symbol table. */
uint32_t draft_frame(struct draft *draft, struct frame frame);
/* Asks for the code of the frame's function, unless `coded` has it, and adds it to that set. */
void draft_note_leaf(struct draft *draft, struct frame frame, uint32_t id, struct map *coded);
/* Sends the frame's row again. */
void draft_set_location(struct draft *draft, const struct draft_module *module, uint32_t frame,
			uint32_t location);
/* Sends the module's row again, if this changes it. */
void draft_set_status(struct draft *draft, struct draft_module *module, unsigned flags,
		      const char *advice);
/* Asks again for the names that had not appeared. Returns whether any are still missing. */
bool draft_retry_provisional(struct draft *draft);
bool draft_wants_names(const struct draft *draft);
