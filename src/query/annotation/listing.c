// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/annotation/listing.h"

#include "query/site.h"

enum {
	CODE_MAX = 4 * MIB
};

const char *listing_text(struct listing *listing, const char *text)
{
	uint64_t hash = site_hash(text);
	const char *copy = map_get_pointer(&listing->texts, hash);

	if (!copy) {
		copy = arena_strdup(&listing->arena, text);
		map_put_pointer(&listing->texts, hash, copy);
	}
	return copy;
}

const struct place *listing_place(struct listing *listing, struct place place)
{
	place.function = listing_text(listing, place.function);
	place.file = listing_text(listing, place.file);

	uint64_t key = map_mix(map_mix((uintptr_t)place.function, (uintptr_t)place.file),
			       map_mix((uintptr_t)place.caller, place.line));
	const struct place *known = map_get_pointer(&listing->places, key);

	if (!known) {
		known = arena_copy(&listing->arena, &place, sizeof(place));
		map_put_pointer(&listing->places, key, known);
	}
	return known;
}

uint64_t listing_code_key(const char *build_id, uint64_t start)
{
	return map_mix(site_hash(build_id), start);
}

struct body *listing_body(struct listing *listing, struct body body)
{
	uint64_t key = listing_code_key(body.build_id, body.start);
	struct body *known = map_get_pointer(&listing->body_index, key);

	if (!known) {
		known = mem_copy(&body, sizeof(body));
		known->build_id = listing_text(listing, body.build_id);
		map_put_pointer(&listing->body_index, key, known);
		vec_push(&listing->bodies, known);
	}
	known->name = listing_text(listing, body.name); /* debug information may have improved it */
	return known;
}

struct listing *listing_create(const char *function, const char *module)
{
	struct listing *listing = mem_new(struct listing);

	listing->function = listing_text(listing, function);
	listing->module = listing_text(listing, module);
	listing->advice = "";
	return listing;
}

void listing_destroy(struct listing *listing)
{
	vec_for_each(body, &listing->bodies) {
		vec_free(&(*body)->operations);
		vec_free(&(*body)->spots);
		free(*body);
	}
	vec_free(&listing->bodies);
	reopened_destroy(listing->file);
	map_deinit(&listing->names);
	map_deinit(&listing->texts);
	map_deinit(&listing->places);
	map_deinit(&listing->body_index);
	arena_deinit(&listing->arena);
	free(listing);
}

static bool is_module_of(const struct listing *listing, const struct body *body,
			 const struct segment *segment, uint32_t module)
{
	const struct module_row *row = &segment->rows.modules.at[module];

	return !strcmp(segment_text(segment, row->path), listing->module) &&
	       !strcmp(segment_text(segment, row->build_id), body->build_id);
}

struct code {
	const uint8_t *bytes;
	uint64_t start;
	size_t size;
};

/* The body's code in the profile, or failing that any other of its module; or none. */
static struct code find_recorded(const struct listing *listing, const struct body *body,
				 const struct profile *profile)
{
	struct code found = { 0 };

	vec_for_each(segment, &profile->segments) {
		const union tables *rows = &(*segment)->rows;

		vec_for_each(row, &rows->code) {
			if (!row->size || (found.size && row->start != body->start) ||
			    !is_module_of(listing, body, *segment, row->module))
				continue;
			found = (struct code){ rows->code_bytes.at + row->bytes, row->start,
					       row->size };
			if (found.start == body->start)
				return found;
		}
	}
	return found;
}

/* Whether the file is the one that ran. Without a build id, recorded code has to show that. */
static bool open_file(struct listing *listing, const struct body *body, struct code recorded)
{
	if (listing->kind != MODULE_FILE)
		return false;
	if (listing->file_id != body->build_id) {
		reopened_destroy(listing->file);
		listing->file = reopened_open(listing->module, body->build_id, body->arch);
		listing->file_id = body->build_id;
	}
	if (!listing->file || !recorded.size)
		return listing->file && *body->build_id;

	AUTO_FREE uint8_t *bytes = mem_alloc(recorded.size, 1);

	return reopened_read_code(listing->file, recorded.start, bytes, recorded.size) ==
		       recorded.size &&
	       !memcmp(bytes, recorded.bytes, recorded.size);
}

static void disassemble(struct listing *listing, struct body *body, struct code code)
{
	struct disassembler *disassembler = disassembler_create(body->arch, listing->intel);
	struct instruction instruction;

	for (size_t at = 0; disassembler && at < code.size; at += instruction.size) {
		disassembler_read(disassembler, code.bytes + at, code.size - at, code.start + at,
				  &instruction);

		struct got_target slot = body->in_file
						 ? reopened_slot(listing->file, instruction.slot)
						 : (struct got_target){ 0 };
		struct operation operation = {
			.address = code.start + at,
			.target = instruction.target ?: slot.address,
			.target_name = slot.name ? listing_text(listing, slot.name) : NULL,
			.text = listing_text(listing, instruction.text),
			.undecoded = instruction.undecoded,
			.size = instruction.size,
			.flow = instruction.flow,
		};

		vec_push(&body->operations, operation);
	}
	disassembler_destroy(disassembler);
}

struct placing {
	struct listing *listing;
	struct body *body;
};

static void take_places(void *context, size_t index, const struct debuginfo_place *places,
			size_t count)
{
	const struct placing *placing = context;
	const struct place *place = NULL;

	while (count--)
		place = listing_place(
			placing->listing,
			(struct place){ place ? places[count].function : placing->body->name,
					places[count].file, places[count].line, place });
	placing->body->operations.at[index].place = place;
}

static void place_from_file(struct listing *listing, struct body *body)
{
	AUTO_FREE uint64_t *addresses = mem_alloc(body->operations.count, sizeof(*addresses));

	for (size_t i = 0; i < body->operations.count; i++)
		addresses[i] = body->operations.at[i].address;
	reopened_find_places(listing->file, addresses, body->operations.count, take_places,
			     &(struct placing){ listing, body });
}

static void name_targets(struct listing *listing, struct body *body)
{
	vec_for_each(operation, &body->operations) {
		if (!operation->target || operation->target - body->start < body->size)
			continue;

		struct symbol symbol = { .name = map_get_pointer(
						 &listing->names,
						 listing_code_key(body->build_id,
								  operation->target)),
					 .start = operation->target };

		if (!symbol.name && body->in_file)
			symbol = reopened_symbol(listing->file, operation->target);
		operation->target_name = symbol.name ? listing_text(listing, symbol.name) : NULL;
		operation->target_start = symbol.start;
	}
}

void listing_decode(struct listing *listing, struct body *body, const struct profile *profile)
{
	struct code code = find_recorded(listing, body, profile);
	AUTO_FREE uint8_t *from_file = NULL;

	body->operations.count = 0;
	body->in_file = open_file(listing, body, code);
	if (code.start != body->start || !code.size) {
		code = (struct code){ .start = body->start };
		if (body->in_file) {
			body->size = body->size ?: reopened_symbol(listing->file, body->start).size;
			code.bytes = from_file = mem_alloc(MIN(body->size, CODE_MAX), 1);
			code.size = reopened_read_code(listing->file, code.start, from_file,
						       MIN(body->size, CODE_MAX));
		}
	}
	disassemble(listing, body, code);
	body->decoded = body->operations.count;
	if (!body->decoded)
		return;
	if (body->in_file)
		place_from_file(listing, body);
	name_targets(listing, body);
}
