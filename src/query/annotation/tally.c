// SPDX-License-Identifier: GPL-2.0-or-later
/* Sums the selected samples by the addresses of one function. */
#include "query/annotation/listing.h"
#include "query/frames.h"
#include "query/scan/scan.h"

enum {
	INLINE_DEPTH_MAX = 256
};

struct tallied {
	struct body *body;
	struct spot spot;
};

struct stack_sum {
	uint64_t samples, weight;
	uint32_t ours;	/* the innermost stack on the way to the root that ends in the function */
	uint32_t above; /* the stack that `ours` calls on that way, or 0 */
};

struct tally {
	struct listing *listing;
	struct scan scan;
	VEC(struct tallied) spots;
	struct map spot_index;	   /* by body and address */
	struct map callee_weights; /* by spot and callee */

	/* Of the current segment. */
	VEC(bool) holds;       /* by location: it is in the function, or inlined into it */
	VEC(uint32_t) spot_of; /* by frame: 1 + its index, or 0 */
	VEC(struct stack_sum) stacks;
};

/* As the views show it. It lasts as long as the listing. */
static const char *tally_name(struct tally *tally, const struct function_row *function)
{
	return listing_text(tally->listing, function_names_get(&tally->scan.paths->names,
							       tally->scan.segment, function));
}

/* Whether any frame can be in the function. */
static bool tally_mark_locations(struct tally *tally)
{
	struct listing *listing = tally->listing;
	const struct segment *segment = tally->scan.segment;
	const union tables *rows = &segment->rows;
	AUTO_FREE bool *is_ours = mem_alloc(rows->functions.count, sizeof(*is_ours));
	bool no_inline = tally->scan.query->filter->no_inline, any = false;

	for (size_t id = 1; id < rows->functions.count; id++) {
		const struct function_row *function = &rows->functions.at[id];
		const struct module_row *module = &rows->modules.at[function->module];

		if (strcmp(segment_text(segment, module->path), listing->module) != 0)
			continue;

		const char *name = tally_name(tally, function);

		is_ours[id] = name == listing->function;
		if (function->size)
			map_put_pointer(&listing->names,
					listing_code_key(segment_text(segment, module->build_id),
							 function->start),
					name);
	}
	tally->holds.count = 0;
	vec_extend(&tally->holds, rows->locations.count);
	for (size_t id = 1; id < rows->locations.count; id++) {
		const struct location_row *location = &rows->locations.at[id];

		tally->holds.at[id] =
			tally->holds.at[location->caller] ||
			(is_ours[location->function] && !(no_inline && location->caller));
		any |= tally->holds.at[id];
	}
	return any;
}

/* The function that is not inlined. */
static const struct function_row *host_of(const struct segment *segment, uint32_t location)
{
	const struct location_row *locations = segment->rows.locations.at;

	while (locations[location].caller)
		location = locations[location].caller;
	return &segment->rows.functions.at[locations[location].function];
}

static const struct place *tally_place(struct tally *tally, uint32_t location)
{
	const struct segment *segment = tally->scan.segment;
	const struct location_row *chain[INLINE_DEPTH_MAX];
	const struct place *place = NULL;
	size_t depth = 0;

	for (; location && depth < ARRAY_SIZE(chain); location = chain[depth++]->caller)
		chain[depth] = &segment->rows.locations.at[location];
	while (depth--) {
		const struct location_row *row = chain[depth];
		const char *name = tally_name(tally, &segment->rows.functions.at[row->function]);

		place = listing_place(
			tally->listing,
			(struct place){ name, segment_text(segment, row->file), row->line, place });
	}
	return place;
}

/* Gives a runtime's function its first line, which seldom has samples. */
static void tally_add_heading(struct tally *tally, struct body *body,
			      const struct function_row *function)
{
	const struct place *place = listing_place(
		tally->listing,
		(struct place){ body->name, segment_text(tally->scan.segment, function->file),
				function->line, NULL });

	vec_push(&tally->spots,
		 (struct tallied){ body, { .address = (uintptr_t)place, .place = place } });
}

/* Returns 1 + the index of the frame's spot. */
static uint32_t tally_add_frame(struct tally *tally, const struct frame_row *frame)
{
	const struct segment *segment = tally->scan.segment;
	const struct module_row *module = &segment->rows.modules.at[frame->module];
	const struct function_row *host = host_of(segment, frame->location);
	struct listing *listing = tally->listing;
	const char *name = tally_name(tally, host);
	/* A runtime's functions have no addresses, so their names and places stand in. */
	bool is_runtime = module->kind == MODULE_RUNTIME;
	uint64_t address =
		is_runtime ? (uintptr_t)tally_place(tally, frame->location) : frame->offset;
	struct body *body = listing_body(
		listing, (struct body){ .name = name,
					.build_id = segment_text(segment, module->build_id),
					.start = is_runtime ? site_hash(name) : host->start,
					.size = host->size,
					.arch = module->arch });
	uint64_t key = map_mix((uintptr_t)body, address);
	uint32_t number = (uint32_t)map_get(&tally->spot_index, key);

	listing->kind = module->kind;
	listing->user = listing->user ?: module->user;
	listing->advice = listing_text(listing, segment_text(segment, module->advice));
	if (!number && is_runtime && host->line && name == listing->function)
		tally_add_heading(tally, body, host);
	if (!number) {
		vec_push(&tally->spots, (struct tallied){ body, { .address = address } });
		number = (uint32_t)tally->spots.count;
		map_put(&tally->spot_index, key, number);
	}

	struct spot *spot = &tally->spots.at[number - 1].spot;

	if (!spot->place || !spot->place->line)
		spot->place = tally_place(tally, frame->location);
	return number;
}

/* Whether the filter hides every frame of the stack that the function's frame has called. */
static bool tally_is_leaf(struct tally *tally, uint32_t stack, uint32_t ours)
{
	struct scan *scan = &tally->scan;
	uint32_t path = scan->path_of[stack];

	while (path > scan->path_of[ours] && scan_hides(scan, scan->paths->nodes.at[path].site))
		path = scan->paths->nodes.at[path].parent;
	return path <= scan->path_of[ours];
}

/* The outermost frame that shows among those that a runtime's function has called. */
static struct callee tally_shown_callee(struct tally *tally, uint32_t stack, uint32_t ours)
{
	struct scan *scan = &tally->scan;
	const struct path *nodes = scan->paths->nodes.at;
	const struct site *site = scan->paths->sites.at;

	for (uint32_t path = scan->path_of[stack]; path > scan->path_of[ours];
	     path = nodes[path].parent)
		if (!scan_hides(scan, nodes[path].site))
			site = &scan->paths->sites.at[nodes[path].site];
	return (struct callee){ .function = listing_text(tally->listing, site->function),
				.module = listing_text(tally->listing, site->module) };
}

static struct callee tally_callee(struct tally *tally, uint32_t above)
{
	const struct segment *segment = tally->scan.segment;
	const struct frame_row *frame =
		&segment->rows.frames.at[segment->rows.stacks.at[above].frame];

	return (struct callee){
		.function = tally_name(tally, host_of(segment, frame->location)),
		.module = listing_text(
			tally->listing,
			segment_text(segment, segment->rows.modules.at[frame->module].path)),
	};
}

static void tally_add_call(struct tally *tally, uint32_t number, uint32_t stack)
{
	const struct stack_sum *sum = &tally->stacks.at[stack];
	struct spot *spot = &tally->spots.at[number - 1].spot;
	const struct callee callee = tally->listing->kind == MODULE_RUNTIME
					     ? tally_shown_callee(tally, stack, sum->ours)
					     : tally_callee(tally, sum->above);
	uint64_t key =
		map_mix(map_mix(number, (uintptr_t)callee.module), (uintptr_t)callee.function);
	uint64_t weight = map_get(&tally->callee_weights, key) + sum->weight;

	spot->figures.calls += sum->weight;
	if (!sum->weight || !*callee.function)
		return;
	map_put(&tally->callee_weights, key, weight);
	if (weight > spot->callee_weight) {
		spot->callee = callee;
		spot->callee_weight = weight;
	}
}

static void tally_stacks(struct tally *tally)
{
	const struct stack_row *rows = tally->scan.segment->rows.stacks.at;

	for (uint32_t id = STACK_ROOTS; id < tally->stacks.count; id++) {
		struct stack_sum *sum = &tally->stacks.at[id];
		const struct stack_sum *parent = &tally->stacks.at[rows[id].parent];

		sum->ours = tally->spot_of.at[rows[id].frame] ? id : parent->ours;
		sum->above = sum->ours == id ? 0 : parent->above ?: id;
		if (!sum->ours || !sum->samples)
			continue;

		uint32_t number = tally->spot_of.at[rows[sum->ours].frame];

		if (tally_is_leaf(tally, id, sum->ours))
			figures_add(&tally->spots.at[number - 1].spot.figures,
				    &(struct figures){ sum->samples, sum->weight, 0 });
		else
			tally_add_call(tally, number, id);
	}
}

/* Returns the weight of all its selected samples. */
static uint64_t tally_segment(struct tally *tally)
{
	const union tables *rows = &tally->scan.segment->rows;
	uint64_t whole = 0;

	tally->stacks.count = tally->spot_of.count = 0;
	vec_extend(&tally->stacks, rows->stacks.count);
	for (const struct sample_row *sample; (sample = scan_next(&tally->scan));) {
		tally->stacks.at[sample->stack].samples++;
		tally->stacks.at[sample->stack].weight += tally->scan.weight;
		whole += tally->scan.weight;
	}
	if (!tally_mark_locations(tally))
		return whole;
	vec_for_each(frame, &rows->frames)
		vec_push(&tally->spot_of,
			 tally->holds.at[frame->location] ? tally_add_frame(tally, frame) : 0);
	tally_stacks(tally);
	return whole;
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(((const struct tallied *)a)->spot.address,
		       ((const struct tallied *)b)->spot.address);
}

static void tally_hand_over(struct tally *tally)
{
	struct listing *listing = tally->listing;

	listing->figures = (struct figures){ 0 };
	vec_for_each(body, &listing->bodies)
		(*body)->spots.count = (*body)->weight = 0;
	vec_sort(&tally->spots, compare_addresses);
	vec_for_each(tallied, &tally->spots) {
		vec_push(&tallied->body->spots, tallied->spot);
		tallied->body->weight += tallied->spot.figures.self + tallied->spot.figures.calls;
		figures_add(&listing->figures, &tallied->spot.figures);
	}
}

bool listing_tally(struct listing *listing, const struct query *query)
{
	struct tally tally = { .listing = listing };
	struct framed_query framed;
	uint64_t whole = 0;

	/* The interpreter's time belongs to the line that it runs. */
	framed_query_init(&framed, query, FRAMES_ALL);
	if (framed.filter.frames != FRAMES_RUNTIME &&
	    frames_have_runtime(query->profile, listing->module))
		framed.filter.frames = FRAMES_MIXED;
	scan_init(&tally.scan, &framed.query, SCAN_PATHS);
	while (scan_next_segment(&tally.scan)) {
		whole += tally_segment(&tally);
		scan_trim_paths(&tally.scan);
	}

	bool finished = scan_finish(&tally.scan);

	if (finished) {
		listing->whole = whole;
		tally_hand_over(&tally);
	}
	vec_free(&tally.spots);
	vec_free(&tally.holds);
	vec_free(&tally.spot_of);
	vec_free(&tally.stacks);
	map_deinit(&tally.spot_index);
	map_deinit(&tally.callee_weights);
	return finished;
}
