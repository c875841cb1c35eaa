// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/annotation/source_file.h"

#include <errno.h>

/* Takes over the path, which may be NULL. */
static bool source_file_read(struct source_file *source, char *path, uid_t user)
{
	bool found = path && source_text_read(&source->disk, -1, path, user);

	if (found || (path && !source->path)) {
		source->error = found ? 0 : errno;
		free(source->path);
		source->path = path;
	} else {
		free(path);
	}
	return found;
}

struct source_file *source_file_open(const struct source_map *map, const char *name, uid_t user)
{
	struct source_file *source = mem_new(struct source_file);

	source->name = mem_strdup(name);
	for (size_t i = 0; map && i < map->rules.count; i++)
		if (source_file_read(source, source_rule_apply(&map->rules.at[i], name), user))
			return source;
	source_file_read(source, mem_strdup(name), user);
	return source;
}

void source_file_destroy(struct source_file *source)
{
	free(source->name);
	free(source->path);
	source_text_deinit(&source->disk);
	map_deinit(&source->recorded);
	arena_deinit(&source->arena);
	free(source);
}

static void source_file_add(struct source_file *source, const struct source_row *row,
			    const char *text)
{
	AUTO_FREE char *on_disk = source_text_line(&source->disk, row->line);

	map_put_pointer(&source->recorded, row->line, arena_strdup(&source->arena, text));
	source->recorded_newer |= row->flags & SOURCE_NEWER;
	source->has_changed |= !source->error && (!on_disk || strcmp(on_disk, text) != 0);
}

void source_file_update(struct source_file *source, const struct profile *profile,
			const char *module, const char *build_id)
{
	vec_for_each(slot, &profile->segments) {
		const struct segment *segment = *slot;

		vec_for_each(row, &segment->rows.sources) {
			const struct module_row *owner = &segment->rows.modules.at[row->module];

			if (row->line && !map_get_pointer(&source->recorded, row->line) &&
			    !strcmp(segment_text(segment, row->file), source->name) &&
			    !strcmp(segment_text(segment, owner->path), module) &&
			    !strcmp(segment_text(segment, owner->build_id), build_id))
				source_file_add(source, row, segment_text(segment, row->text));
		}
	}
}

char *source_file_line(const struct source_file *source, uint32_t number, enum line_origin *origin)
{
	const char *recorded = map_get_pointer(&source->recorded, number);
	char *text = recorded		   ? mem_strdup(recorded)
		     : source->has_changed ? NULL
					   : source_text_line(&source->disk, number);

	*origin = recorded ? LINE_RECORDED : text ? LINE_FROM_DISK : LINE_MISSING;
	return text;
}
