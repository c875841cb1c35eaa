// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/pairing.h"

#include <inttypes.h>
#include <xxhash.h>

#include "symbols/declaration.h"

enum {
	NOW,
	BASELINE,
	PROFILES
};

struct pair {
	uint64_t key;
	const char *name;
	uint32_t plain_length;
	const char *baseline_name; /* of one of several places; or NULL */
};

/* One variant of one profile. */
struct member {
	uint64_t stem;
	const struct name_group *group;
	const struct function_variant *variant;
	const struct function_variant *function; /* the variant that stands for it */
	unsigned side;
};

typedef VEC(struct member) member_list;

/* Without what compilers add to the names of their clones, which changes from build to build. */
static uint64_t hash_stem(const char *name, size_t length)
{
	static const char *const suffixes[] = { ".isra.",     ".constprop.", ".part.",	".cold",
						".lto_priv.", ".llvm.",	     " [clone " };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *found = strstr(name, suffixes[i]);

		if (found)
			length = MIN(length, (size_t)(found - name));
	}
	return XXH3_64bits(name, length);
}

static uint64_t stem_of_group(const struct name_group *group)
{
	return hash_stem(group->name, strlen(group->name));
}

/* The variants whose stem has a qualified name in either profile. */
static void list_members(member_list *members, const struct function_names *const *sides)
{
	struct map stems = { 0 };

	for (unsigned side = 0; side < PROFILES; side++)
		map_for_each(slot, &sides[side]->groups)
			if (((const struct name_group *)slot->pointer)->is_qualified)
				map_put(&stems, stem_of_group(slot->pointer), 1);
	for (unsigned side = 0; side < PROFILES; side++) {
		map_for_each(slot, &sides[side]->groups) {
			const struct name_group *group = slot->pointer;
			uint64_t stem = stem_of_group(group);

			if (!map_get(&stems, stem))
				continue;
			for (const struct function_variant *at = group->variants; at; at = at->next)
				vec_push(members,
					 (struct member){ stem, group, at, at->same, side });
		}
	}
	map_deinit(&stems);
}

/* Functions that nothing places come first, and then the global ones. */
static int compare_files(const struct member *a, const struct member *b)
{
	return COMPARE(function_variant_is_placed(a->function),
		       function_variant_is_placed(b->function))
		       ?: strcmp(site_module_name(a->function->file),
				 site_module_name(b->function->file));
}

static int compare_places(const struct member *a, const struct member *b)
{
	return strcmp(a->function->file, b->function->file) ?:
	       COMPARE(a->function->line, b->function->line) ?:
	       COMPARE(a->function->column, b->function->column);
}

static int compare_members(const void *first, const void *second)
{
	const struct member *a = first, *b = second;

	return COMPARE(a->stem, b->stem) ?: compare_files(a, b) ?: COMPARE(a->side, b->side) ?:
	       compare_places(a, b) ?: strcmp(a->function->name, b->function->name);
}

/* After an edit, one place may hold another function in each profile. */
static uint64_t member_key(const struct member *member)
{
	return map_mix(member->variant->id, member->side);
}

static struct pair *pairing_add(struct pairing *pairing, const struct member *member, uint64_t key,
				const char *name)
{
	struct pair pair = { key, arena_strdup(&pairing->arena, name),
			     (uint32_t)strlen(member->group->name), NULL };

	return arena_copy(&pairing->arena, &pair, sizeof(pair));
}

/* Makes the members one row. The qualifier may be "". */
static void pairing_merge(struct pairing *pairing, const struct member *members, size_t count,
			  uint64_t key, const char *qualifier)
{
	AUTO_FREE char *name = *qualifier ? mem_printf("%s [%s]", members->group->name, qualifier)
					  : mem_strdup(members->group->name);
	const struct pair *pair = pairing_add(pairing, members, key, name);

	for (size_t i = 0; i < count; i++)
		map_put_pointer(&pairing->pairs, member_key(&members[i]), pair);
}

static bool starts_place(const struct member *members, size_t index)
{
	return !index || members[index - 1].side != members[index].side ||
	       compare_places(&members[index - 1], &members[index]);
}

/* Its own profile may have had no need to qualify it. */
static char *name_with_place(const struct member *member)
{
	const struct function_variant *function = member->function;

	if (strcmp(function->name, member->group->name) != 0)
		return mem_strdup(function->name);
	return mem_printf("%s [%s%s%" PRIu32 "]", function->name, site_module_name(function->file),
			  function->line ? ":" : "#", function->line ?: function->column);
}

/* Each place gets a row: by the place itself, or by its rank among its profile's. */
static void pairing_split(struct pairing *pairing, const struct member *members, size_t count,
			  uint64_t file_key, bool by_rank)
{
	struct map rows = { 0 };
	uint64_t ranks[PROFILES] = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct function_variant *function = members[i].function;
		uint64_t place = map_mix(site_hash(function->file),
					 (uint64_t)function->line << 32 | function->column);

		ranks[members[i].side] += starts_place(members, i);

		uint64_t key = map_mix(file_key, by_rank ? ranks[members[i].side] : place);

		if (!map_get(&rows, key)) {
			AUTO_FREE char *name = name_with_place(&members[i]);

			map_put_pointer(&rows, key, pairing_add(pairing, &members[i], key, name));
		}

		struct pair *pair = map_get_pointer(&rows, key);

		if (members[i].side == BASELINE)
			pair->baseline_name = arena_strdup(&pairing->arena, function->name);
		map_put_pointer(&pairing->pairs, member_key(&members[i]), pair);
	}
	map_deinit(&rows);
}

/* Whether every place of one profile is also a place of the other. */
static bool places_nest(const struct member *members, size_t count)
{
	bool has_own[PROFILES] = { false };

	for (size_t i = 0; i < count; i++) {
		bool is_shared = false;

		for (size_t k = 0; k < count && !is_shared; k++)
			is_shared = members[k].side != members[i].side &&
				    !compare_places(&members[i], &members[k]);
		has_own[members[i].side] |= !is_shared;
	}
	return !has_own[NOW] || !has_own[BASELINE];
}

/* The members of one stem in files of one name. */
static void pair_file(struct pairing *pairing, const struct member *members, size_t count,
		      bool is_only_file)
{
	const struct function_variant *first = members->function;
	const char *file = site_module_name(first->file);
	uint64_t key = map_mix(members->stem, site_hash(file) + 1);
	size_t places[PROFILES] = { 0 };
	bool one_build = true;

	for (size_t i = 0; i < count; i++) {
		places[members[i].side] += starts_place(members, i);
		one_build &= members[i].function->build == first->build;
	}
	/* A script has no build id, so only its lines tell that it was not edited. */
	one_build = one_build && (first->build || places_nest(members, count));

	bool is_certain =
		one_build || !places[NOW] || !places[BASELINE] || places[NOW] == places[BASELINE];

	if (!*file)
		file = first->column == DECLARED_GLOBAL ? "global" : "local";
	if (!function_variant_is_placed(first))
		pairing_merge(pairing, members, count, members->stem, "");
	else if (is_certain && MAX(places[NOW], places[BASELINE]) > 1)
		pairing_split(pairing, members, count, key, !one_build);
	else
		pairing_merge(pairing, members, count, key, is_only_file ? "" : file);
}

static void pair_stem(struct pairing *pairing, const struct member *members, size_t count)
{
	size_t all[PROFILES] = { 0 }, placed[PROFILES] = { 0 };

	for (size_t i = 0; i < count; i++) {
		bool is_placed = function_variant_is_placed(members[i].function);

		all[members[i].side]++;
		placed[members[i].side] += is_placed;
	}
	/* An older recording, or a stripped build, does not say which function is which. */
	if ((all[NOW] && !placed[NOW]) || (all[BASELINE] && !placed[BASELINE])) {
		pairing_merge(pairing, members, count, members->stem, "");
		return;
	}
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first; end < count && !compare_files(&members[first], &members[end]);)
			end++;
		pair_file(pairing, members + first, end - first, end - first == count);
	}
}

void pairing_init(struct pairing *pairing, const struct function_names *now,
		  const struct function_names *baseline)
{
	const struct function_names none = { 0 };
	const struct function_names *sides[PROFILES] = { now ?: &none, baseline ?: &none };
	member_list members = { 0 };

	if (!sides[NOW]->qualified_groups && !sides[BASELINE]->qualified_groups)
		return;
	list_members(&members, sides);
	vec_sort(&members, compare_members);
	for (size_t first = 0, end; first < members.count; first = end) {
		for (end = first;
		     end < members.count && members.at[end].stem == members.at[first].stem;)
			end++;
		pair_stem(pairing, members.at + first, end - first);
	}
	vec_free(&members);
}

void pairing_deinit(struct pairing *pairing)
{
	map_deinit(&pairing->pairs);
	arena_deinit(&pairing->arena);
}

static const struct pair *pairing_find(const struct pairing *pairing, const struct site *site,
				       bool of_baseline)
{
	return map_get_pointer(&pairing->pairs,
			       map_mix(site->variant_id, of_baseline ? BASELINE : NOW));
}

uint64_t pairing_key(const struct pairing *pairing, const struct site *site, bool of_baseline)
{
	const struct pair *pair = pairing_find(pairing, site, of_baseline);

	return pair ? pair->key : hash_stem(site->function, strlen(site->function));
}

struct site pairing_site(const struct pairing *pairing, const struct site *site, bool of_baseline)
{
	const struct pair *pair = pairing_find(pairing, site, of_baseline);
	struct site shown = *site;

	if (pair) {
		shown.function = pair->name;
		shown.plain_length = pair->plain_length;
		shown.function_id = site_function_id(site->module, pair->name);
	}
	return shown;
}

const char *pairing_baseline_name(const struct pairing *pairing, const char *name)
{
	map_for_each(slot, &pairing->pairs) {
		const struct pair *pair = slot->pointer;

		if (pair->baseline_name && !strcmp(pair->name, name))
			return pair->baseline_name;
	}
	return name;
}
