// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/scan/paths.h"

#include <inttypes.h>

/* Calls inlined deeper than this into one frame are left out, from the outside in. */
enum {
	INLINE_DEPTH_MAX = 256
};

struct frame_use {
	uint32_t location;    /* when its stacks were mapped */
	uint32_t first_stack; /* the first to end in it, or 0 */
};

void paths_init(struct paths *paths, bool by_line)
{
	*paths = (struct paths){ .by_line = by_line };
	vec_extend(&paths->nodes, STACK_ROOTS);
	vec_push(&paths->sites, (struct site){ .function = "[unknown]",
					       .module = "",
					       .module_name = "",
					       .build_id = "",
					       .file = "" });
}

void paths_deinit(struct paths *paths)
{
	vec_free(&paths->nodes);
	vec_free(&paths->sites);
	map_deinit(&paths->node_ids);
	map_deinit(&paths->site_ids);
	map_deinit(&paths->texts);
	function_names_deinit(&paths->names);
	arena_deinit(&paths->arena);
}

void paths_clear_nodes(struct paths *paths)
{
	paths->nodes.count = STACK_ROOTS;
	map_deinit(&paths->node_ids);
}

size_t paths_size(const struct paths *paths)
{
	size_t slots = paths->node_ids.capacity + paths->site_ids.capacity + paths->texts.capacity;

	return paths->nodes.capacity * sizeof(struct path) + slots * sizeof(struct map_slot) +
	       paths->sites.capacity * sizeof(struct site) + paths->arena.size +
	       function_names_size(&paths->names);
}

static const char *paths_text(struct paths *paths, const char *text)
{
	uint64_t hash = site_hash(text);
	const char *copy = map_get_pointer(&paths->texts, hash);

	if (!copy) {
		copy = arena_strdup(&paths->arena, text);
		map_put_pointer(&paths->texts, hash, copy);
	}
	return copy;
}

static enum site_kind paths_kind(const struct module_row *module, const char *name)
{
	switch (module->kind) {
	case MODULE_FILE:
		return strstr(name, ".so") ? SITE_LIBRARY : SITE_USER;
	case MODULE_VDSO:
		return SITE_LIBRARY;
	case MODULE_KERNEL:
		return SITE_KERNEL;
	case MODULE_JIT:
	case MODULE_RUNTIME:
		return SITE_JIT;
	case MODULE_GUEST:
		return SITE_GUEST;
	default:
		return SITE_USER;
	}
}

/* `site` has its function, file, line and `inlined`; the rest comes from the module. */
static uint32_t paths_site(struct paths *paths, const struct segment *segment, uint32_t module_id,
			   struct site site)
{
	const struct module_row *module = &segment->rows.modules.at[module_id];

	site.module = module->path ? segment_text(segment, module->path) : "[unknown]";
	site.function_id = site_function_id(site.module, site.function);

	uint64_t key = map_mix(site.function_id + (*site.file ? site_hash(site.file) : 0),
			       (uint64_t)site.line * 2 + site.inlined);
	uint32_t id = (uint32_t)map_get(&paths->site_ids, key);

	if (id)
		return id;
	site.function = paths_text(paths, site.function);
	site.plain_length = site.plain_length ?: (uint32_t)strlen(site.function);
	site.file = paths_text(paths, site.file);
	site.module = paths_text(paths, site.module);
	site.module_name = site_module_name(site.module);
	site.build_id = paths_text(paths, segment_text(segment, module->build_id));
	site.unnamed = strstr(site.function, "+0x") || !strcmp(site.function, "[unknown]");
	site.kind = paths_kind(module, site.module_name);
	map_put(&paths->site_ids, key, paths->sites.count);
	vec_push(&paths->sites, site);
	return (uint32_t)paths->sites.count - 1;
}

static uint32_t paths_site_of_location(struct paths *paths, const struct segment *segment,
				       const struct location_row *location)
{
	const struct function_row *function = &segment->rows.functions.at[location->function];
	const struct function_variant *variant =
		function_names_find(&paths->names, segment, function);
	const char *plain = function->name ? segment_text(segment, function->name) : "[unknown]";

	return paths_site(
		paths, segment, function->module,
		(struct site){
			.variant_id = variant ? variant->id : 0,
			.function = variant ? variant->name : plain,
			.plain_length = (uint32_t)strlen(plain),
			.file = paths->by_line ? segment_text(segment, location->file) : "",
			.line = paths->by_line ? location->line : 0,
			.inlined = location->caller != 0,
		});
}

static uint32_t paths_site_of_address(struct paths *paths, const struct segment *segment,
				      const struct frame_row *frame)
{
	const char *module = segment_text(segment, segment->rows.modules.at[frame->module].path);
	AUTO_FREE char *name =
		*module ? mem_printf("%s+0x%" PRIx64, site_module_name(module), frame->offset)
			: mem_strdup("[unknown]");

	return paths_site(paths, segment, frame->module,
			  (struct site){ .function = name, .file = "" });
}

static uint32_t paths_child(struct paths *paths, uint32_t parent, uint32_t site)
{
	uint64_t key = (uint64_t)parent << 32 | site;
	bool is_indexed = !paths->most_merged || parent < paths->most_merged;
	uint32_t id = is_indexed ? (uint32_t)map_get(&paths->node_ids, key) : 0;

	if (id)
		return id;
	if (!paths->most_merged || paths->nodes.count < paths->most_merged)
		map_put(&paths->node_ids, key, paths->nodes.count);
	vec_push(&paths->nodes, (struct path){ parent, site });
	return (uint32_t)paths->nodes.count - 1;
}

/* The path that is `path` calling the frame, and all that is inlined there. */
static uint32_t path_map_extend(struct path_map *map, struct paths *paths,
				const struct segment *segment, uint32_t path,
				const struct frame_row *frame)
{
	const struct location_row *locations = segment->rows.locations.at;
	uint32_t chain[INLINE_DEPTH_MAX];
	size_t depth = 0;

	if (!frame->location)
		return paths_child(paths, path, paths_site_of_address(paths, segment, frame));
	for (uint32_t at = frame->location; at && depth < INLINE_DEPTH_MAX;
	     at = locations[at].caller)
		chain[depth++] = at;
	while (depth--) {
		uint32_t *site = &map->site_of.at[chain[depth]];

		if (!*site)
			*site = paths_site_of_location(paths, segment, &locations[chain[depth]]);
		path = paths_child(paths, path, *site);
	}
	return path;
}

/* Forgets the stacks from the first whose frame has changed. New frames are the ones that do. */
static void path_map_forget_renamed(struct path_map *map, const struct segment *segment)
{
	for (size_t id = 0; id < map->frames.count; id++) {
		struct frame_use *use = &map->frames.at[id];
		uint32_t location = segment->rows.frames.at[id].location;

		if (use->first_stack && (use->location != location || !location))
			map->path_of.count = MIN(map->path_of.count, use->first_stack);
	}
}

bool path_map_update(struct path_map *map, struct paths *paths, const struct segment *segment)
{
	const union tables *rows = &segment->rows;
	size_t mapped = map->path_of.count;
	bool renamed = false;

	if (mapped && map->revision == segment->revision)
		return false;
	if (segment->names_revision >= map->revision)
		path_map_forget_renamed(map, segment);
	map->revision = segment->revision;
	vec_extend(&map->site_of, rows->locations.count - map->site_of.count);
	vec_extend(&map->frames, rows->frames.count - map->frames.count);
	vec_reserve(&map->path_of, rows->stacks.count);
	for (size_t id = map->path_of.count; id < rows->stacks.count; id++) {
		const struct stack_row *stack = &rows->stacks.at[id];
		const struct frame_row *frame = &rows->frames.at[stack->frame];
		struct frame_use *use = &map->frames.at[stack->frame];

		if (id < STACK_ROOTS) {
			map->path_of.at[id] =
				id < STACK_END_COUNT ? (uint32_t)id : STACK_END_DAMAGED;
			continue;
		}
		if (!use->first_stack)
			use->first_stack = (uint32_t)id;
		use->location = frame->location;

		uint32_t path =
			path_map_extend(map, paths, segment, map->path_of.at[stack->parent], frame);

		renamed |= id < mapped && map->path_of.at[id] != path;
		map->path_of.at[id] = path;
	}
	map->path_of.count = rows->stacks.count;
	return renamed;
}

void path_map_deinit(struct path_map *map)
{
	vec_free(&map->path_of);
	vec_free(&map->site_of);
	vec_free(&map->frames);
}

size_t path_map_size(const struct path_map *map)
{
	return (map->path_of.capacity + map->site_of.capacity) * sizeof(uint32_t) +
	       map->frames.capacity * sizeof(struct frame_use);
}
