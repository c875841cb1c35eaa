// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/annotation/layout.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

const char *layout_printf(struct layout *layout, const char *format, ...)
{
	va_list arguments, again;

	va_start(arguments, format);
	va_copy(again, arguments);

	size_t size = vsnprintf(NULL, 0, format, arguments) + 1;
	char *text = arena_alloc(&layout->annotation->text, size);

	vsnprintf(text, size, format, again);
	va_end(again);
	va_end(arguments);
	return text;
}

/* The program was built no later than its file was written, and than it ran. */
static const char *source_doubt(struct layout *layout, const struct source_file *source)
{
	const struct body *body = layout->entries.at[0].body;
	uint64_t began = query_run(layout->query->profile).began;

	if (source->error)
		return layout_printf(layout, "Cannot read the source %s: %s.%s", source->path,
				     strerror(source->error),
				     source->error == ENOENT
					     ? " If it lies elsewhere, use --source-map FROM=TO."
					     : "");
	if (body->in_file && source->modified > reopened_time(layout->annotation->listing->file))
		return layout_printf(layout, "%s is newer than the binary: its lines may not match.",
				     source->path);
	if (began && source->modified > began)
		return layout_printf(layout, "%s is newer than this run: its lines may not match.",
				     source->path);
	return NULL;
}

const struct source_file *layout_source(struct layout *layout, const char *file)
{
	struct annotation *annotation = layout->annotation;
	struct source_file *source = map_get_pointer(&annotation->sources, (uintptr_t)file);

	if (!source) {
		source = source_file_open(layout->style->sources, file);
		map_put_pointer(&annotation->sources, (uintptr_t)file, source);
	}
	if (!map_get(&layout->noted, (uintptr_t)file)) {
		const char *doubt = source_doubt(layout, source);

		map_put(&layout->noted, (uintptr_t)file, 1);
		if (doubt)
			vec_push(&annotation->notes, doubt);
	}
	return source;
}

struct annotation_row *layout_add_row(struct layout *layout, enum annotation_row_kind kind,
				      uint64_t id)
{
	struct annotation_row *row = vec_extend(&layout->annotation->rows, 1);

	row->id = map_mix(id, kind);
	row->kind = kind;
	row->text = row->remark = row->inlined = row->file = "";
	return row;
}

struct annotation_row *layout_add_line(struct layout *layout, uint64_t id,
				       const struct place *place)
{
	struct annotation_row *row = layout_add_row(layout, ANNOTATION_LINE, id);

	if (!place || !place->line || !*place->file) {
		row->text = "(no line)";
		return row;
	}
	row->file = place->file;
	row->line = place->line;
	row->text = source_file_line(layout_source(layout, place->file), place->line) ?: "";
	return row;
}
