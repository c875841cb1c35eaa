/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The stacks of all segments as one tree of sites, with inlined calls as frames. It is far smaller
 * than the segments' trees of addresses, and is kept between queries.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "profile/segment.h"
#include "query/function_names.h"
#include "query/site.h"

/* As with stacks, the first STACK_ROOTS paths are roots with no site, one for each stack_end. */
struct path {
	uint32_t parent; /* an earlier path */
	uint32_t site;
};

struct paths {
	VEC(struct path) nodes;
	VEC(struct site) sites;	     /* site 0 is "[unknown]" */
	struct function_names names; /* whoever has the profile keeps them up to date */
	bool by_line;
	size_t most_merged; /* unless 0: paths past this many are not indexed, so they may repeat */

	struct map startups; /* a path, to the same with every site ROLE_INTERNAL */
	struct map node_ids, site_ids, texts;
	struct arena arena;
};

/* Where one segment's stacks lie in the paths. Starts as `{ 0 }`. */
struct path_map {
	VEC(uint32_t) path_of; /* by stack id */
	VEC(uint32_t) site_of; /* by location; 0 until it is needed */
	VEC(struct frame_use) frames;
	uint64_t revision;
};

void paths_init(struct paths *paths, bool by_line);
void paths_deinit(struct paths *paths);
/* Forgets every path but the roots, and keeps the sites. No path_map is valid after this. */
void paths_clear_nodes(struct paths *paths);
/* After that: adds a path again, from a copy of the nodes, and returns its new number. */
uint32_t paths_restore(struct paths *paths, const struct path *old, uint32_t path);
size_t paths_size(const struct paths *paths);

/* Adds the segment's new stacks, and redoes those whose frames have got better names: then true. */
bool path_map_update(struct path_map *map, struct paths *paths, const struct segment *segment);
void path_map_deinit(struct path_map *map);
size_t path_map_size(const struct path_map *map);
