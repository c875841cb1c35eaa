// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/scan/paths.h"

#include <ctype.h>
#include <inttypes.h>

#include "query/frames.h"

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
	map_deinit(&paths->startups);
	map_deinit(&paths->site_ids);
	map_deinit(&paths->texts);
	function_names_deinit(&paths->names);
	arena_deinit(&paths->arena);
}

void paths_clear_nodes(struct paths *paths)
{
	paths->nodes.count = STACK_ROOTS;
	map_deinit(&paths->node_ids);
	map_deinit(&paths->startups);
}

size_t paths_size(const struct paths *paths)
{
	size_t slots = paths->node_ids.capacity + paths->site_ids.capacity + paths->texts.capacity +
		       paths->startups.capacity;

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

/* `site` has its function, file, line, role and flags; the rest comes from the module. */
static uint32_t paths_site(struct paths *paths, const struct segment *segment, uint32_t module_id,
			   struct site site)
{
	const struct module_row *module = &segment->rows.modules.at[module_id];

	site.module = module->path ? segment_text(segment, module->path) : "[unknown]";
	if (!module->path && !strcmp(site.function, UNSAMPLED_FUNCTION))
		site.module = "[not sampled]";
	site.function_id = site_function_id(site.module, site.function);

	uint64_t key = map_mix(site.function_id + (*site.file ? site_hash(site.file) : 0),
			       (uint64_t)site.line << 8 | site.role << 2 | site.in_library << 1 |
				       site.inlined);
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
	site.in_library |= site.kind == SITE_LIBRARY || site.kind == SITE_KERNEL ||
			   frames_is_interpreter(site.module_name);
	map_put(&paths->site_ids, key, paths->sites.count);
	vec_push(&paths->sites, site);
	return (uint32_t)paths->sites.count - 1;
}

/* The same site in another role. */
static uint32_t paths_site_as(struct paths *paths, uint32_t original, enum site_role role,
			      bool in_library)
{
	uint64_t key = map_mix(original, role << 1 | in_library);
	uint32_t id = (uint32_t)map_get(&paths->site_ids, key);
	struct site site = paths->sites.at[original];

	if (id)
		return id;
	site.role = role;
	site.in_library = in_library;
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
	const struct module_row *module = &segment->rows.modules.at[function->module];
	enum site_role role = ROLE_NATIVE;

	if (module->kind == MODULE_RUNTIME)
		role = function->flags & FUNCTION_INTERNAL ? ROLE_STUB : ROLE_RUNTIME;
	return paths_site(
		paths, segment, function->module,
		(struct site){
			.variant_id = variant ? variant->id : 0,
			.function = variant ? variant->name : plain,
			.plain_length = (uint32_t)strlen(plain),
			.file = paths->by_line ? segment_text(segment, location->file) : "",
			.line = paths->by_line ? location->line : 0,
			.role = role,
			.in_library = function->flags & (FUNCTION_LIBRARY | FUNCTION_INTERNAL) ||
				      (module->flags & MODULE_GO &&
				       frames_is_go_library(plain,
							    segment_text(segment, location->file))),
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

/* Most paths of a large program come right after their parents, and those need no index. */
static uint32_t paths_child(struct paths *paths, uint32_t parent, uint32_t site)
{
	uint32_t next = parent + 1;

	if (next == paths->nodes.count)
		vec_push(&paths->nodes, (struct path){ parent, site });
	if (next >= STACK_ROOTS && paths->nodes.at[next].parent == parent &&
	    paths->nodes.at[next].site == site)
		return next;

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

uint32_t paths_restore(struct paths *paths, const struct path *old, uint32_t path)
{
	VEC(uint32_t) sites = { 0 };

	for (; path >= STACK_ROOTS; path = old[path].parent)
		vec_push(&sites, old[path].site);
	while (sites.count)
		path = paths_child(paths, path, sites.at[--sites.count]);
	vec_free(&sites);
	return path;
}

static enum site_role paths_role(const struct paths *paths, uint32_t path)
{
	return paths->sites.at[paths->nodes.at[path].site].role;
}

/* The path under which to add a runtime's frame. Native frames above the first only start the VM.
 */
static uint32_t paths_enter_runtime(struct paths *paths, uint32_t path)
{
	VEC(uint32_t) above = { 0 };

	if (paths_role(paths, path) != ROLE_NATIVE)
		return path;
	for (; path >= STACK_ROOTS && !map_get(&paths->startups, path);
	     path = paths->nodes.at[path].parent)
		vec_push(&above, path);
	if (path >= STACK_ROOTS)
		path = (uint32_t)map_get(&paths->startups, path);
	while (above.count) {
		uint32_t original = above.at[--above.count], site = paths->nodes.at[original].site;
		bool is_mapped = frames_show(FRAMES_RUNTIME, &paths->sites.at[site]);

		site = paths_site_as(paths, site, is_mapped ? ROLE_MAPPED : ROLE_INTERNAL,
				     !is_mapped);
		path = paths_child(paths, path, site);
		map_put(&paths->startups, original, path);
	}
	vec_free(&above);
	return path;
}

/* The path that is `path` calling the frame, and all that is inlined there. ROLE_NATIVE keeps each
 * site's own role. */
static uint32_t path_map_extend(struct path_map *map, struct paths *paths,
				const struct segment *segment, uint32_t path,
				const struct frame_row *frame, enum site_role role, bool in_library)
{
	const struct location_row *locations = segment->rows.locations.at;
	uint32_t chain[INLINE_DEPTH_MAX];
	size_t depth = 0;

	if (!frame->location) {
		uint32_t site = paths_site_of_address(paths, segment, frame);

		return paths_child(paths, path,
				   role ? paths_site_as(paths, site, role, in_library) : site);
	}
	for (uint32_t at = frame->location; at && depth < INLINE_DEPTH_MAX;
	     at = locations[at].caller)
		chain[depth++] = at;
	while (depth--) {
		uint32_t *site = &map->site_of.at[chain[depth]];

		if (!*site)
			*site = paths_site_of_location(paths, segment, &locations[chain[depth]]);
		path = paths_child(paths, path,
				   role ? paths_site_as(paths, *site, role, in_library) : *site);
	}
	return path;
}

/* The frame's function that is not inlined. */
static const struct function_row *frame_function(const struct segment *segment,
						 const struct frame_row *frame)
{
	const struct location_row *location = &segment->rows.locations.at[frame->location];

	for (size_t depth = 0; location->caller && depth < INLINE_DEPTH_MAX; depth++)
		location = &segment->rows.locations.at[location->caller];
	return &segment->rows.functions.at[location->function];
}

static bool is_in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '$' || c & 0x80;
}

/* Whether a perf map's name holds the last word of the runtime's, which has none if anonymous. */
static bool names_agree(const char *mapped, const char *own)
{
	const char *end = own + strlen(own), *word = end;

	while (word > own && is_in_word(word[-1]))
		word--;
	if (word == end)
		return true;
	for (const char *at = mapped; (at = strstr(at, word)); at++)
		if ((at == mapped || !is_in_word(at[-1])) && !is_in_word(at[end - word]))
			return true;
	return false;
}

/*
 * Adds generated code under the runtime's frame that it runs. A perf map's name takes that frame's
 * place, unless the two disagree: then the map's line is of other code that lay there at another
 * time.
 */
static uint32_t path_map_extend_generated(struct path_map *map, struct paths *paths,
					  const struct segment *segment,
					  const struct stack_row *stack)
{
	const struct stack_row *above = &segment->rows.stacks.at[stack->parent];
	struct frame_row frame = segment->rows.frames.at[stack->frame];
	const struct function_row *own =
		frame_function(segment, &segment->rows.frames.at[above->frame]);
	const struct function_row *mapped = frame_function(segment, &frame);
	uint32_t path = map->path_of.at[stack->parent];

	if (!mapped->size)
		return path_map_extend(map, paths, segment, path, &frame, ROLE_GENERATED, true);
	if (own->flags & FUNCTION_INTERNAL || !(own->flags & (FUNCTION_COMPILED | FUNCTION_UNREAD)))
		return path_map_extend(map, paths, segment, path, &frame, ROLE_INTERNAL, true);
	if (own->flags & FUNCTION_UNREAD ||
	    names_agree(segment_text(segment, mapped->name), segment_text(segment, own->name)))
		return path_map_extend(map, paths, segment,
				       paths_enter_runtime(paths, map->path_of.at[above->parent]),
				       &frame, ROLE_MAPPED, own->flags & FUNCTION_LIBRARY);
	frame.location = 0;
	return path_map_extend(map, paths, segment, path, &frame, ROLE_GENERATED, true);
}

static enum module_kind stack_kind(const struct segment *segment, const struct stack_row *stack)
{
	return segment->rows.modules.at[segment->rows.frames.at[stack->frame].module].kind;
}

/* The path of a stack in a segment that has frames of a runtime. */
static uint32_t path_map_extend_mixed(struct path_map *map, struct paths *paths,
				      const struct segment *segment, const struct stack_row *stack)
{
	const struct frame_row *frame = &segment->rows.frames.at[stack->frame];
	uint32_t path = map->path_of.at[stack->parent];
	enum site_role role = ROLE_NATIVE;

	if (stack_kind(segment, stack) == MODULE_JIT &&
	    stack_kind(segment, &segment->rows.stacks.at[stack->parent]) == MODULE_RUNTIME)
		return path_map_extend_generated(map, paths, segment, stack);
	if (stack_kind(segment, stack) == MODULE_RUNTIME)
		path = paths_enter_runtime(paths, path);
	else if (paths_role(paths, path) != ROLE_NATIVE)
		role = frame_function(segment, frame)->flags & FUNCTION_INTERNAL ? ROLE_INTERNAL
										 : ROLE_CALLED;
	return path_map_extend(map, paths, segment, path, frame, role, true);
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
	bool renamed = false, has_runtime = false;

	if (mapped && map->revision == segment->revision)
		return false;
	if (segment->names_revision >= map->revision)
		path_map_forget_renamed(map, segment);
	map->revision = segment->revision;
	vec_for_each(module, &rows->modules)
		has_runtime |= module->kind == MODULE_RUNTIME;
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

		uint32_t path = has_runtime ? path_map_extend_mixed(map, paths, segment, stack)
					    : path_map_extend(map, paths, segment,
							      map->path_of.at[stack->parent], frame,
							      ROLE_NATIVE, false);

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
