/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A segment that is still being built: its builder, and the ids of its modules and frames. It stays
 * open past its end time while some of its frames wait for debug information.
 */
#pragma once

#include "profile/wait_classify.h"
#include "profile/builder.h"
#include "resolve/hot_source.h"
#include "symbols/symbols.h"

struct open_segment_frame {
	size_t row; /* where it was last put among a chunk's frames */
	uint64_t offset;
	uint64_t start, size; /* of its function */
	uint32_t function;
	text_id name;
	uint8_t flags; /* enum function_flag */
	struct function_class class;
	bool asked_source; /* of a runtime's frame */
};

struct open_segment_module {
	struct module *module; /* held */
	struct module_row row;
	uint64_t started;  /* of a runtime: when its process did, on the wall clock; or 0 */
	struct map frames; /* offset to id */
	struct map named;  /* module_function_key() to the id of the first frame in that function */
	/* Lists of frame ids. */
	VEC(uint32_t) want_lines, want_code, provisional;
};

struct open_segment {
	struct builder builder;
	uint32_t number;
	VEC(struct open_segment_frame) frames; /* by id */
	VEC(struct stack_row) stacks;	       /* by id: those that trace_intern() added */
	struct map stack_index;		       /* the hashes of some of those, to their ids */
	VEC(uint64_t) leaves; /* a bit for each stack that open_segment_note_leaf() has seen */
	VEC(uint64_t) hashes; /* for trace_intern() to work in */
	VEC(struct open_segment_module *) modules;
	struct map module_index; /* struct module * to struct open_segment_module * */
	struct hot_source hot_source;
	bool no_lines;
	bool in_job; /* a name job that is out points into it */
};

struct open_segment *open_segment_create(uint32_t number, uint64_t start, bool no_lines);
void open_segment_destroy(struct open_segment *segment);

/* The frame's id. A new frame is named from its symbol table. */
uint32_t open_segment_frame(struct open_segment *segment, struct frame frame);
/* Asks for the code of the function of `frame`, the stack's leaf, unless `coded` has it, and adds
 * it to that set. */
void open_segment_note_leaf(struct open_segment *segment, struct frame frame, uint32_t stack,
			    struct map *coded);
/* Sends the frame's row again. */
void open_segment_set_location(struct open_segment *segment,
			       const struct open_segment_module *module, uint32_t frame,
			       uint32_t location);
/* Sends the module's row again, if this changes it. */
void open_segment_set_status(struct open_segment *segment, struct open_segment_module *module,
			     unsigned flags, const char *advice);
/* Asks again for the names that had not appeared. Returns whether any are still missing. */
bool open_segment_retry_provisional(struct open_segment *segment);
bool open_segment_wants_names(const struct open_segment *segment);
