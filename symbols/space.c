// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/space.h"

#include "base/text.h"
#include "symbols/elf/binary.h"
#include "symbols/jit/jit.h"
#include "symbols/moved_text.h"
#include "symbols/runtime/hooks.h"

#define DELETED " (deleted)"

static struct region *space_at(const struct space *space, size_t index)
{
	return &space->regions[index < space->gap ? index : index + space->capacity - space->count];
}

/* The index of the first region that ends above the address. */
static size_t space_search(const struct space *space, uint64_t address)
{
	size_t low = 0, high = space->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (space_at(space, middle)->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct region *space_find(const struct space *space, uint64_t address)
{
	size_t index = space_search(space, address);

	return index < space->count && space_at(space, index)->start <= address
		       ? space_at(space, index)
		       : NULL;
}

static void space_move_gap(struct space *space, size_t to)
{
	size_t spare = space->capacity - space->count;

	for (; space->gap < to; space->gap++)
		space->regions[space->gap] = space->regions[space->gap + spare];
	for (; space->gap > to; space->gap--)
		space->regions[space->gap - 1 + spare] = space->regions[space->gap - 1];
}

static void space_insert(struct space *space, size_t index, struct region region)
{
	if (space->count == space->capacity) {
		space->gap = space->count;
		space->capacity = MAX(2 * space->capacity, 8);
		space->regions = mem_resize(space->regions, space->capacity, sizeof(region));
	}
	space_move_gap(space, index);
	space->regions[space->gap++] = region;
	space->count++;
	if (region.module)
		module_hold(region.module);
}

static void space_remove(struct space *space, size_t index)
{
	if (space_at(space, index)->module)
		module_release(space_at(space, index)->module);
	space_move_gap(space, index);
	space->count--;
}

static void space_replace(struct space *space, struct region region)
{
	size_t index = space_search(space, region.start);

	if (index < space->count && space_at(space, index)->start < region.start) {
		struct region below = *space_at(space, index);

		below.end = space_at(space, index)->start = region.start;
		space_insert(space, index++, below);
	}
	while (index < space->count && space_at(space, index)->end <= region.end)
		space_remove(space, index);
	if (index < space->count && space_at(space, index)->start < region.end)
		space_at(space, index)->start = region.end;
	space_insert(space, index, region);
}

struct space *space_create(struct symbols *symbols, uint32_t pid, const struct space *parent)
{
	struct space *space = mem_new(struct space);

	space->symbols = symbols;
	space->pid = pid;
	space->root = parent ? root_hold(parent->root) : NULL;
	return space;
}

struct space *space_fork(const struct space *parent, uint32_t pid)
{
	struct space *space = space_create(parent->symbols, pid, parent);

	for (size_t i = 0; i < parent->count; i++)
		space_insert(space, i, *space_at(parent, i));
	space->runtime_advice = parent->runtime_advice;
	space->program = parent->program;
	space->sought_moved_text = parent->sought_moved_text;
	if (parent->jit)
		space->jit = jit_create(space, parent->jit, 0);
	runtimes_fork(space, parent);
	return space;
}

void space_destroy(struct space *space)
{
	while (space->count)
		space_remove(space, space->count - 1);
	runtimes_leave(space);
	if (space->jit)
		jit_leave(space->jit);
	root_release(space->root);
	free(space->regions);
	free(space);
}

static bool is_anonymous(const char *path)
{
	return (path[0] != '/' && strcmp(path, "[vdso]") != 0 && strcmp(path, "[vsyscall]") != 0) ||
	       !strcmp(path, "//anon") || !strcmp(path, "/dev/zero") ||
	       !strcmp(path, "/anon_hugepage") || text_starts_with(path, "/SYSV");
}

char *space_file_path(const struct mapping *mapping)
{
	size_t length = strlen(mapping->path);

	return mem_strndup(mapping->path,
			   length - (text_ends_with(mapping->path, DELETED) ? strlen(DELETED) : 0));
}

void symbols_preopen(struct symbols *symbols, const struct mapping *mapping, uint32_t tid)
{
	AUTO_FREE char *path = space_file_path(mapping);

	if (path[0] == '/' && !is_anonymous(path) && !jit_is_dump(path))
		binary_preopen(symbols, &(struct mapped_file){ mapping, path, NULL, tid, 0 });
}

/* The module of a mapping, or NULL if it holds generated code. */
static struct binary *space_open(struct space *space, const struct mapped_file *mapped)
{
	bool is_dump = jit_is_dump(mapped->path);
	struct binary *binary =
		is_dump || is_anonymous(mapped->path) ? NULL : binary_get(space->symbols, mapped);

	if (binary && !binary->is_foreign) {
		if (!space->runtime_advice)
			space->runtime_advice = jit_advice_for(mapped->path);
		return binary;
	}
	if (!space->jit)
		space->jit = jit_create(space, NULL, mapped->time);
	if (is_dump)
		jit_add_dump(space->jit, mapped);
	if (!strcmp(mapped->path, "[uprobes]"))
		jit_set_uprobes(space->jit, mapped->mapping->start, mapped->mapping->length);
	return NULL;
}

/* Maps what has no readable file, but keeps the code of files that has only been moved there. */
static void space_replace_keeping_text(struct space *space, struct region region, uint32_t tid)
{
	region_list kept = { 0 };

	for (size_t i = space_search(space, region.start);
	     i < space->count && space_at(space, i)->start < region.end; i++) {
		struct region old = *space_at(space, i);

		old.start = MAX(old.start, region.start);
		old.end = MIN(old.end, region.end);
		if (old.module && moved_text_is_at(space, &old, tid))
			vec_push(&kept, old);
	}
	if (!space->sought_moved_text)
		moved_text_find(space, tid, &kept);
	space->sought_moved_text = true;
	space_replace(space, region);
	vec_for_each(text, &kept)
		space_replace(space, *text);
	vec_free(&kept);
}

void space_map(struct space *space, const struct mapping *mapping, uint32_t tid, uint64_t time)
{
	struct region region = { .start = mapping->start, .end = mapping->start + mapping->length };
	bool live = !space->symbols->options.offline;
	AUTO_FREE char *path = space_file_path(mapping);

	if (region.end <= region.start)
		return;
	if (live && (!space->jit || !is_anonymous(path)))
		roots_update(&space->symbols->roots, &space->root, tid);

	struct mapped_file mapped = { mapping, path, space->root, live ? tid : 0, live ? time : 0 };
	struct binary *binary = space_open(space, &mapped);

	if (binary) {
		size_t index = space_search(space, region.start);
		const struct region *below = index ? space_at(space, index - 1) : NULL;

		region.module = &binary->module;
		region.bias =
			layout_bias(&binary->layout, mapping,
				    below && below->module == region.module ? &below->bias : NULL);
	}
	if (space->jit)
		jit_set_advice(space->jit, space->runtime_advice);
	if (binary && !space->program)
		space->program = binary->module.info.serial;
	if (binary)
		runtimes_map(space, binary, region.bias,
			     binary->module.info.serial == space->program);
	if (binary && (binary->is_readable || path[0] == '['))
		space_replace(space, region);
	else
		space_replace_keeping_text(space, region, mapped.tid);
}

struct frame space_frame(struct space *space, uint64_t address, uint64_t time)
{
	const struct region *region = space_find(space, address);

	if (!region)
		return (struct frame){ space->symbols->unknown, 0 };
	if (!region->module)
		return jit_locate(space->jit, address, time).frame;
	return (struct frame){ region->module, address - region->bias };
}
