// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/annotation/composer.h"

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

void composer_deinit(struct composer *composer)
{
	vec_free(&composer->entries);
	vec_free(&composer->files);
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
	row->text = composer_source_line(composer, place->file, place->line);
	return row;
}
