// SPDX-License-Identifier: GPL-2.0-or-later
/* Decides which instructions are shown, and gives each its line, callee and remark. */
#include <inttypes.h>

#include "base/text.h"
#include "query/annotation/composer.h"
#include "query/site.h"

static bool is_hidden(const struct filter *filter, const struct place *place)
{
	const char *name = place->function, *qualifier = strrchr(name, '[');
	bool is_qualified =
		qualifier && qualifier > name && qualifier[-1] == ' ' && text_ends_with(name, "]");
	const struct site site = { .function = name,
				   .plain_length =
					   is_qualified ? (uint32_t)(qualifier - 1 - name) : 0 };

	vec_for_each(term, &filter->terms)
		if (term->kind == FILTER_HIDE && site_matches(&site, term))
			return true;
	return filter->no_inline;
}

/* False if the instruction belongs to the function that ours is inlined into. */
static bool set_places(struct composer *composer, struct entry *entry, const struct place *place)
{
	const char *function = composer->annotation->listing->function;
	bool is_ours = entry->body->name == function;

	for (const struct place *at = place; at; at = at->caller)
		if (at->function == function || (is_ours && !at->caller))
			entry->own = at;
	while (entry->own && place != entry->own && is_hidden(composer->query->filter, place))
		place = place->caller;
	entry->place = place;
	return is_ours || entry->own;
}

/* The target of a stub or an indirect call comes from samples, any other from the code. */
static void set_callee(struct composer *composer, struct entry *entry, struct callee seen)
{
	const struct operation *operation = &entry->operation;
	const char *name = operation->target_name;
	uint64_t start = operation->target_start;

	if (operation->flow == FLOW_CALL && operation->target == entry->body->start) {
		name = entry->body->name;
		start = entry->body->start;
	}
	/* A passing interrupt says nothing about an instruction; a fault that it causes does. */
	if (operation->flow != FLOW_CALL && entry->figures.calls <= entry->figures.self)
		seen = (struct callee){ 0 };
	entry->callee = seen;
	if (name && !(seen.function && (!start || text_ends_with(name, "@plt"))))
		entry->callee = (struct callee){ name, composer->annotation->module, start };

	if (operation->undecoded)
		entry->remark =
			composer_printf(composer, "%s, unknown to capstone", operation->undecoded);
	else if (name && operation->target != start)
		entry->remark =
			composer_printf(composer, "%s+0x%" PRIx64, name, operation->target - start);
	else if (name)
		entry->remark = name;
	else if (seen.function)
		entry->remark = composer_printf(composer, "sampled in %s", seen.function);
}

/* Takes the spots that lie in the operation, and returns the first that does not. */
static const struct spot *add_entry(struct composer *composer, const struct body *body,
				    struct operation operation, const struct spot *spot, bool *gap)
{
	struct entry entry = { body, operation, .remark = "", .follows_gap = *gap };
	const struct place *place = operation.place;
	struct callee seen = { 0 };
	uint64_t heaviest = 0;

	for (; spot < body->spots.at + body->spots.count &&
	       spot->address - operation.address < operation.size;
	     spot++) {
		figures_add(&entry.figures, &spot->figures);
		if (spot->place->line || spot->place->caller || !place || entry.figures.samples)
			place = spot->place;
		if (spot->callee_weight > heaviest) {
			heaviest = spot->callee_weight;
			seen = spot->callee;
		}
	}
	*gap = !set_places(composer, &entry, place);
	if (!*gap) {
		set_callee(composer, &entry, seen);
		vec_push(&composer->entries, entry);
	}
	return spot;
}

static void add_body(struct composer *composer, struct body *body)
{
	size_t next = 0;
	bool gap = false;

	vec_reserve(&body->spots, 1);
	for (const struct spot *spot = body->spots.at;;) {
		const struct operation *operation =
			next < body->operations.count ? &body->operations.at[next] : NULL;
		bool has_spot = spot < body->spots.at + body->spots.count;

		if (has_spot && (!operation || spot->address < operation->address)) {
			struct operation bare = { .address = spot->address, .text = "", .size = 1 };

			spot = add_entry(composer, body, bare, spot, &gap);
		} else if (operation) {
			spot = add_entry(composer, body, *operation, spot, &gap);
			next++;
		} else {
			return;
		}
	}
}

static int compare_bodies(const void *a, const void *b)
{
	const struct body *first = *(struct body *const *)a, *second = *(struct body *const *)b;

	return COMPARE(second->weight, first->weight) ?: COMPARE(first->start, second->start);
}

void composer_gather(struct composer *composer)
{
	struct listing *listing = composer->annotation->listing;

	vec_sort(&listing->bodies, compare_bodies);
	vec_for_each(slot, &listing->bodies) {
		struct body *body = *slot;

		if (!body->weight && body->name != listing->function)
			continue;
		if (!body->decoded)
			listing_decode(listing, body, composer->query->profile);
		add_body(composer, body);
	}
}
