/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes pprof's profile.proto, gzipped. Fields may come in any order, so it takes one pass. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "query/tree/tree.h"

struct pprof_encoder {
	size_t size, samples; /* so far; the size is that before compression */
	size_t most_frames;   /* of a stack, unless 0; may be set after pprof_begin() */

	/* The rest is private. */
	FILE *out;
	struct buffer pending;
	struct map strings, mappings, functions, locations;
	const struct tree *tree;
	struct map located; /* of a node of that tree: its location, and the node that calls it */
};

void pprof_begin(struct pprof_encoder *pprof, FILE *out);
/* Ends the profile, and frees the encoder. */
void pprof_end(struct pprof_encoder *pprof);

/* Names the next of the values that each sample has. */
void pprof_add_type(struct pprof_encoder *pprof, const char *name, const char *unit,
		    bool is_default);
/* Sets the period's type and mean, and the time, from a tree. `began` is the run's. */
void pprof_describe(struct pprof_encoder *pprof, const struct tree *tree, const char *name,
		    uint64_t began);
/* Before any sample: pprof takes the first mapping for the program's. */
void pprof_add_program(struct pprof_encoder *pprof, const struct tree *tree);
/* Adds the stack that ends in a node. The group's values of the keys in `labels` become labels. */
void pprof_add_sample(struct pprof_encoder *pprof, const struct tree *tree, uint32_t leaf,
		      const uint64_t *values, size_t value_count, const struct keys *labels);

const char *pprof_unit(const struct event_type *type);
/* The name of the tree's weights. */
const char *pprof_type_name(const struct tree *tree);
