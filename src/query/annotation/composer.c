// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/annotation/composer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

const char *composer_printf(struct composer *composer, const char *format, ...)
{
	va_list arguments, again;

	va_start(arguments, format);
	va_copy(again, arguments);

	size_t size = vsnprintf(NULL, 0, format, arguments) + 1;
	char *text = arena_alloc(&composer->annotation->text, size);

	vsnprintf(text, size, format, again);
	va_end(again);
	va_end(arguments);
	return text;
}

/* The program was built no later than its file was written, and than it ran. */
static const char *source_doubt(struct composer *composer, const struct source_file *source)
{
	const struct body *body = composer->entries.at[0].body;
	uint64_t began = query_run(composer->query->profile).began;

	if (source->error)
		return composer_printf(composer, "Cannot read the source %s: %s.%s", source->path,
				       strerror(source->error),
				       source->error == ENOENT
					       ? " If it lies elsewhere, use --source-map FROM=TO."
					       : "");
	if (body->in_file && source->modified > reopened_time(composer->annotation->listing->file))
		return composer_printf(composer,
				       "%s is newer than the binary: its lines may not match.",
				       source->path);
	if (began && source->modified > began)
		return composer_printf(composer,
				       "%s is newer than this run: its lines may not match.",
				       source->path);
	return NULL;
}

const struct source_file *composer_source(struct composer *composer, const char *file)
{
	struct annotation *annotation = composer->annotation;
	struct source_file *source = map_get_pointer(&annotation->sources, (uintptr_t)file);

	if (!source) {
		source = source_file_open(composer->style->sources, file);
		map_put_pointer(&annotation->sources, (uintptr_t)file, source);
	}
	if (!map_get(&composer->noted, (uintptr_t)file)) {
		const char *doubt = source_doubt(composer, source);

		map_put(&composer->noted, (uintptr_t)file, 1);
		if (doubt)
			vec_push(&annotation->notes, doubt);
	}
	return source;
}

struct annotation_row *composer_add_row(struct composer *composer, enum annotation_row_kind kind,
					uint64_t id)
{
	struct annotation_row *row = vec_extend(&composer->annotation->rows, 1);

	row->id = map_mix(id, kind);
	row->kind = kind;
	row->text = row->remark = row->inlined = row->file = "";
	return row;
}

struct annotation_row *composer_add_line(struct composer *composer, uint64_t id,
					 const struct place *place)
{
	struct annotation_row *row = composer_add_row(composer, ANNOTATION_LINE, id);

	if (!place || !place->line || !*place->file) {
		row->text = "(no line)";
		return row;
	}
	row->file = place->file;
	row->line = place->line;
	row->text = source_file_line(composer_source(composer, place->file), place->line) ?: "";
	return row;
}
