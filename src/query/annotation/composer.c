// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/annotation/composer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "query/site.h"

enum {
	SOURCES_NAMED_MOST = 4
};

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

static enum doubt doubt_of(const struct composer *composer, const struct source_file *source)
{
	uint64_t began = query_run(composer->query->profile).began;

	if (source->error)
		return DOUBT_UNREADABLE;
	if (composer->entries.at[0].body->in_file)
		return source->modified > reopened_time(composer->annotation->listing->file)
			       ? DOUBT_NEWER_THAN_BINARY
			       : DOUBT_NONE;
	return began && source->modified > began ? DOUBT_NEWER_THAN_RUN : DOUBT_NONE;
}

const struct source_file *composer_source(struct composer *composer, const char *file)
{
	struct annotation *annotation = composer->annotation;
	struct source_file *source = map_get_pointer(&annotation->sources, (uintptr_t)file);

	if (!source) {
		source = source_file_open(composer->style->sources, file);
		map_put_pointer(&annotation->sources, (uintptr_t)file, source);
	}
	if (!map_get(&composer->seen, (uintptr_t)file)) {
		map_put(&composer->seen, (uintptr_t)file, 1);
		vec_push(&composer->doubted[doubt_of(composer, source)], source);
	}
	return source;
}

/* After the lead, all but the first: "b.h, c.h and 7 more". Or "". */
static const char *list_others(struct composer *composer, enum doubt doubt, const char *lead)
{
	size_t count = composer->doubted[doubt].count;
	const char *text = "";

	for (size_t i = 1; i < MIN(count, SOURCES_NAMED_MOST); i++)
		text = composer_printf(composer, "%s%s%s", text, i > 1 ? ", " : lead,
				       site_module_name(composer->doubted[doubt].at[i]->path));
	if (count > SOURCES_NAMED_MOST)
		text = composer_printf(composer, "%s and %zu more", text,
				       count - SOURCES_NAMED_MOST);
	return text;
}

static const char *describe_doubt(struct composer *composer, enum doubt doubt)
{
	const struct source_file *first = composer->doubted[doubt].at[0];

	if (doubt != DOUBT_UNREADABLE)
		return composer_printf(composer, "%s is newer than %s%s: lines may not match.",
				       first->path,
				       doubt == DOUBT_NEWER_THAN_RUN ? "this run" : "the binary",
				       list_others(composer, doubt, "; likewise "));
	return composer_printf(
		composer, "Cannot read the source %s: %s%s.%s", first->path, strerror(first->error),
		list_others(composer, doubt, "; nor "),
		first->error == ENOENT ? " If it lies elsewhere, use --source-map FROM=TO." : "");
}

void composer_finish(struct composer *composer)
{
	for (enum doubt doubt = 0; doubt < DOUBTS; doubt++) {
		if (doubt != DOUBT_NONE && composer->doubted[doubt].count)
			vec_push(&composer->annotation->notes, describe_doubt(composer, doubt));
		vec_free(&composer->doubted[doubt]);
	}
	vec_free(&composer->entries);
	map_deinit(&composer->seen);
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
