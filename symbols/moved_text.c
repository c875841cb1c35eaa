// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/moved_text.h"

#include "base/file.h"
#include "symbols/elf/binary.h"
#include "symbols/files/process.h"

enum {
	PROBES = 8,
	PROBE_SIZE = 64
};

enum verdict {
	CODE_UNKNOWN, /* the memory cannot be read, or has not been filled yet */
	CODE_SAME,
	CODE_DIFFERENT
};

/* Cuts the region down to the code that the file has there. False if there is none. */
static bool clip_to_code(struct region *region)
{
	vec_for_each(segment, &binary_of(region->module)->layout.segments) {
		uint64_t start = MAX(region->start, segment->address + region->bias);
		uint64_t end = MIN(region->end, segment->address + segment->size + region->bias);

		if (segment->executable && start < end) {
			region->start = start;
			region->end = end;
			return true;
		}
	}
	return false;
}

/* Breakpoints and probes change a few bytes, so a majority decides. */
static enum verdict compare_with_file(struct region region, uint32_t tid)
{
	static const uint8_t zeros[PROBE_SIZE];
	AUTO_CLOSE int memory = process_open_memory(tid);
	unsigned same = 0, different = 0;

	if (!clip_to_code(&region))
		return CODE_DIFFERENT;
	for (uint64_t i = 0; i < PROBES; i++) {
		uint64_t address = region.start + (region.end - region.start) / PROBES * i;
		uint8_t in_file[PROBE_SIZE], in_memory[PROBE_SIZE];
		size_t size = binary_read(binary_of(region.module), address - region.bias, in_file,
					  MIN(PROBE_SIZE, region.end - address));

		if (pread(memory, in_memory, size, (off_t)address) != (ssize_t)size ||
		    !memcmp(in_memory, zeros, size))
			continue;
		*(memcmp(in_file, in_memory, size) ? &different : &same) += 1;
	}
	return same > different ? CODE_SAME : different ? CODE_DIFFERENT : CODE_UNKNOWN;
}

bool moved_text_is_at(const struct space *space, const struct region *region, uint32_t tid)
{
	enum verdict verdict = compare_with_file(*region, tid);

	/* A library may have been unloaded, which nothing reports. The program cannot be. */
	return verdict == CODE_SAME ||
	       (verdict == CODE_UNKNOWN && region->module->info.serial == space->program);
}

/* Tries the neighbour as each of its file's segments, which gives the bias. */
static bool try_neighbour(const struct space *space, uint32_t tid, const struct mapping *moved,
			  const struct mapping *neighbour, region_list *found)
{
	AUTO_FREE char *path = space_file_path(neighbour);

	if (!neighbour->inode || neighbour->inode == moved->inode)
		return false;

	struct binary *binary = binary_get(
		space->symbols, &(struct mapped_file){ neighbour, path, space->root, tid, 0 });

	vec_for_each(segment, &binary->layout.segments) {
		struct region region = { moved->start, moved->start + moved->length,
					 neighbour->start - neighbour->file_offset +
						 segment->offset - segment->address,
					 &binary->module };

		if (clip_to_code(&region) && compare_with_file(region, tid) == CODE_SAME) {
			vec_push(found, region);
			return true;
		}
	}
	return false;
}

/* Moved code lies next to what is left of its file's mappings. */
void moved_text_find(const struct space *space, uint32_t tid, region_list *found)
{
	CLEANUP(process_maps_deinit) struct process_maps maps;

	process_maps_read(&maps, tid);
	vec_for_each(map, &maps.all) {
		const struct process_map *last = &maps.all.at[maps.all.count - 1];
		const struct mapping none = { .path = "" }, *moved = &map->mapping;
		const struct mapping *below = map > maps.all.at ? &map[-1].mapping : &none;
		const struct mapping *above = map < last ? &map[1].mapping : &none;
		bool has_own_file = moved->inode &&
				    (below->inode == moved->inode || above->inode == moved->inode);

		if (map->executable && moved->path[0] != '[' && !has_own_file &&
		    !try_neighbour(space, tid, moved, below, found))
			try_neighbour(space, tid, moved, above, found);
	}
}
