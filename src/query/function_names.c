// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/function_names.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "query/site.h"
#include "recording/swap.h"
#include "symbols/declaration.h"

enum {
	PATH_PARTS_MAX = 32
};

typedef VEC(struct function_variant *) variant_list;
typedef VEC(struct name_group *) group_list;

/* The first 16 digits of a build id are as good as all of them. */
static uint64_t build_of(const struct segment *segment, const struct module_row *module)
{
	const char *id = segment_text(segment, module->build_id);
	char digits[] = "0000000000000000";

	memcpy(digits, id, strnlen(id, sizeof(digits) - 1));
	return strtoull(digits, NULL, 16) ?: module->stamp;
}

/* Generated code is compiled again and again, and its names already say where it comes from. */
static bool row_has_variant(const struct segment *segment, const struct function_row *row)
{
	return row->name && segment->rows.modules.at[row->module].kind != MODULE_JIT;
}

struct row_keys {
	uint64_t group, build, variant;
};

static struct row_keys keys_of_row(const struct segment *segment, const struct function_row *row)
{
	const struct module_row *module = &segment->rows.modules.at[row->module];
	uint64_t group = site_function_id(segment_text(segment, module->path),
					  segment_text(segment, row->name));
	uint64_t build = build_of(segment, module);
	uint64_t place = map_mix(site_hash(segment_text(segment, row->file)),
				 (uint64_t)row->line << 32 | (uint32_t)row->column);

	return (struct row_keys){ group, build, map_mix(map_mix(group, build), place) };
}

static struct name_group *names_group(struct function_names *names, uint64_t key, const char *name)
{
	struct name_group *group = map_get_pointer(&names->groups, key);

	if (!group) {
		struct name_group fresh = { .name = arena_strdup(&names->arena, name) };

		group = arena_copy(&names->arena, &fresh, sizeof(fresh));
		map_put_pointer(&names->groups, key, group);
	}
	return group;
}

/* A frame is first described by its symbol, and later better by debug information. */
static bool names_link(struct function_names *names, struct function_variant *variant,
		       const struct row_keys *keys, uint64_t start)
{
	uint64_t key = map_mix(map_mix(keys->group, keys->build), start);
	struct function_variant *other = map_get_pointer(&names->at_start, key);

	if (!other)
		map_put_pointer(&names->at_start, key, variant);
	if (!other || other == variant || other->same != other || variant->same != variant)
		return false;
	other->same = variant;
	return true;
}

static void names_add_row(struct function_names *names, const struct segment *segment,
			  const struct function_row *row, group_list *changed)
{
	struct row_keys keys = keys_of_row(segment, row);
	struct name_group *group = names_group(names, keys.group, segment_text(segment, row->name));
	struct function_variant *variant = map_get_pointer(&names->variants, keys.variant);
	bool is_new = !variant;

	if (is_new) {
		variant = arena_alloc(&names->arena, sizeof(*variant));
		*variant = (struct function_variant){
			.id = keys.variant,
			.build = keys.build,
			.file = arena_strdup(&names->arena, segment_text(segment, row->file)),
			.line = row->line,
			.column = (uint32_t)row->column,
			.same = variant,
			.next = group->variants,
		};
		group->variants = variant;
		map_put_pointer(&names->variants, keys.variant, variant);
	}
	if (row->start && function_variant_is_placed(variant))
		is_new |= names_link(names, variant, &keys, row->start);
	if (is_new && !group->is_new) {
		group->is_new = true;
		vec_push(changed, group);
	}
}

static int compare_variants(const void *a, const void *b)
{
	const struct function_variant *x = *(struct function_variant *const *)a;
	const struct function_variant *y = *(struct function_variant *const *)b;

	return COMPARE(x->build, y->build) ?: strcmp(x->file, y->file) ?:
	       COMPARE(x->line, y->line) ?: COMPARE(x->column, y->column);
}

static const char *last_parts(const char *path, unsigned parts)
{
	const char *at = path + strlen(path);

	while (at > path && (at[-1] != '/' || --parts))
		at--;
	return at;
}

/* How many parts at the end of their paths it takes to tell the sorted functions' files apart. */
static unsigned count_path_parts(struct function_variant *const *functions, size_t count)
{
	unsigned parts = 0;

	for (bool clash = true; clash && parts < PATH_PARTS_MAX;) {
		struct map seen = { 0 };
		size_t files = 0;

		parts++;
		for (size_t i = 0; i < count; i++) {
			files += !i || strcmp(functions[i - 1]->file, functions[i]->file) != 0;
			map_put(&seen, site_hash(last_parts(functions[i]->file, parts)), 1);
		}
		clash = seen.count < files;
		map_deinit(&seen);
	}
	return parts;
}

/* Says as much of the place of functions[index] as sets it apart from its sorted neighbours. */
static void describe_place(struct buffer *text, struct function_variant *const *functions,
			   size_t count, size_t index, unsigned parts)
{
	const struct function_variant *function = functions[index];
	bool shares_file = false, shares_line = false;

	for (size_t i = index ? index - 1 : 0; i < MIN(index + 2, count); i++) {
		if (i != index && !strcmp(functions[i]->file, function->file)) {
			shares_file = true;
			shares_line |= functions[i]->line == function->line;
		}
	}
	if (function->column == DECLARED_GLOBAL) {
		buffer_printf(text, "global");
		return;
	}
	buffer_printf(text, "%s", last_parts(function->file, parts));
	if (shares_file && function->line)
		buffer_printf(text, ":%" PRIu32, function->line);
	if (shares_line || !*function->file)
		buffer_printf(text, "%s%" PRIu32, function->line ? ":" : "#", function->column);
}

/* Takes over `place`, which may be empty. `build` may be NULL. */
static const char *names_compose(struct function_names *names, const struct name_group *group,
				 struct buffer *place, const uint64_t *build)
{
	if (build)
		buffer_printf(place, "%sbuild %08" PRIx64, place->count ? ", " : "", *build >> 32);
	if (!place->count)
		return group->name;

	AUTO_FREE char *name = mem_printf("%s [%s]", group->name, buffer_text(place));

	vec_free(place);
	return arena_strdup(&names->arena, name);
}

/* Line tables alone give only a file. That is enough where one function of the name is in it. */
static void join_by_file(struct function_variant **variants, size_t count)
{
	for (size_t i = 0; i + 1 < count; i++) {
		struct function_variant *vague = variants[i];

		if (*vague->file && !vague->line && !vague->column && vague->same == vague &&
		    variants[i + 1]->same == variants[i + 1] &&
		    !strcmp(vague->file, variants[i + 1]->file) &&
		    (i + 2 == count || strcmp(vague->file, variants[i + 2]->file) != 0))
			vague->same = variants[i + 1];
	}
}

static bool variant_rename(struct function_variant *variant, const char *name)
{
	bool changed = variant->name && strcmp(variant->name, name) != 0;

	variant->name = name;
	return changed;
}

/* Names the sorted variants of one build. `build` is NULL if the group has no other. */
static bool names_settle_build(struct function_names *names, struct name_group *group,
			       struct function_variant **variants, size_t count,
			       const uint64_t *build)
{
	variant_list functions = { 0 };
	bool changed = false;

	join_by_file(variants, count);
	for (size_t i = 0; i < count; i++) {
		if (!function_variant_is_placed(variants[i]))
			continue;
		while (variants[i]->same != variants[i]->same->same)
			variants[i]->same = variants[i]->same->same;
		if (variants[i]->same == variants[i])
			vec_push(&functions, variants[i]);
	}

	unsigned parts = functions.count > 1 ? count_path_parts(functions.at, functions.count) : 0;

	for (size_t i = 0; i < functions.count; i++) {
		struct buffer place = { 0 };

		if (functions.count > 1)
			describe_place(&place, functions.at, functions.count, i, parts);
		changed |=
			variant_rename(functions.at[i], names_compose(names, group, &place, build));
	}
	for (size_t i = 0; i < count; i++) {
		struct function_variant *variant = variants[i];

		if (!function_variant_is_placed(variant))
			variant->same = functions.count == 1 ? functions.at[0] : variant;
		changed |= variant_rename(
			variant,
			function_variant_is_placed(variant->same)
				? variant->same->name
				: names_compose(names, group, &(struct buffer){ 0 }, build));
	}
	if (!group->is_qualified && (build || functions.count > 1)) {
		group->is_qualified = true;
		names->qualified_groups++;
	}
	vec_free(&functions);
	return changed;
}

static bool names_settle(struct function_names *names, struct name_group *group)
{
	variant_list all = { 0 };
	bool changed = false;

	for (struct function_variant *variant = group->variants; variant; variant = variant->next)
		vec_push(&all, variant);
	vec_sort(&all, compare_variants);
	for (size_t first = 0, end; first < all.count; first = end) {
		uint64_t build = all.at[first]->build;

		for (end = first; end < all.count && all.at[end]->build == build;)
			end++;
		changed |= names_settle_build(names, group, all.at + first, end - first,
					      end - first < all.count ? &build : NULL);
	}
	group->is_new = false;
	vec_free(&all);
	return changed;
}

static void names_read_segment(struct function_names *names, const struct segment *segment,
			       group_list *changed)
{
	size_t count = segment->rows.functions.count;

	for (size_t id = map_get(&names->rows_read, segment->number); id < count; id++)
		if (row_has_variant(segment, &segment->rows.functions.at[id]))
			names_add_row(names, segment, &segment->rows.functions.at[id], changed);
	if (count)
		map_put(&names->rows_read, segment->number, count);
}

bool function_names_update(struct function_names *names, const struct profile *profile)
{
	group_list groups = { 0 };
	bool changed = false;

	vec_for_each(slot, &profile->segments) {
		struct segment *segment = *slot;

		if (map_get(&names->revisions, segment->number) == segment->revision + 1)
			continue;
		map_put(&names->revisions, segment->number, segment->revision + 1);
		swap_pin(segment);
		names_read_segment(names, segment, &groups);
		swap_unpin(segment);
	}
	vec_for_each(group, &groups)
		changed |= names_settle(names, *group);
	vec_free(&groups);
	return changed;
}

void function_names_deinit(struct function_names *names)
{
	map_deinit(&names->groups);
	map_deinit(&names->variants);
	map_deinit(&names->at_start);
	map_deinit(&names->rows_read);
	map_deinit(&names->revisions);
	arena_deinit(&names->arena);
}

size_t function_names_size(const struct function_names *names)
{
	size_t slots = names->groups.capacity + names->variants.capacity + names->at_start.capacity;

	return slots * sizeof(struct map_slot) + names->arena.size;
}

const struct function_variant *function_names_find(const struct function_names *names,
						   const struct segment *segment,
						   const struct function_row *function)
{
	return row_has_variant(segment, function)
		       ? map_get_pointer(&names->variants, keys_of_row(segment, function).variant)
		       : NULL;
}

const char *function_names_get(const struct function_names *names, const struct segment *segment,
			       const struct function_row *function)
{
	const struct function_variant *variant =
		names->qualified_groups ? function_names_find(names, segment, function) : NULL;

	return variant ? variant->name : segment_text(segment, function->name);
}
