// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/annotation_diff.h"

#include <inttypes.h>
#include <wchar.h>

#include "base/buffer.h"
#include "base/text.h"
#include "query/annotation/alignment.h"
#include "query/site.h"

enum {
	AMOUNT_COLUMNS = 9,
	SIDE_MIN_COLUMNS = 36,
	GUTTER_COLUMNS = 3,
};

struct layout {
	const struct event_type *type;
	bool has_calls;
	int side_columns;
};

/* Shares would hide a change, since the two runs have different totals. */
static struct short_text amount(const struct layout *layout, uint64_t weight)
{
	return layout->type->unit == UNIT_NANOSECONDS ? text_duration(weight) : text_count(weight);
}

/* One side of a row, printable. The caller frees it. */
static char *side_text(const struct layout *layout, const struct annotation *annotation,
		       const struct annotation_row *row)
{
	struct buffer text = { 0 };

	if (!row)
		return mem_strdup("");
	buffer_printf(&text, "%*s", AMOUNT_COLUMNS,
		      row->figures.self ? amount(layout, row->figures.self).text : "");
	if (layout->has_calls)
		buffer_printf(&text, " %*s", AMOUNT_COLUMNS,
			      row->figures.calls ? amount(layout, row->figures.calls).text : "");
	if (row->kind == ANNOTATION_HEADING && *row->inlined)
		buffer_printf(&text, "  == inlined %s", row->inlined);
	else if (row->kind == ANNOTATION_HEADING)
		buffer_printf(&text, "  == %s",
			      *row->file ? site_module_name(row->file) : row->text);
	else if (row->kind == ANNOTATION_GAP)
		buffer_printf(&text, "    ...");
	else if (row->kind == ANNOTATION_INSTRUCTION)
		buffer_printf(&text, "  %*" PRIx64 ":  %s%s%s", annotation->address_digits + 2,
			      row->address, row->text, *row->remark ? "  # " : "", row->remark);
	else if (annotation->mode == ANNOTATION_SOURCE)
		buffer_printf(&text, " %5.0u  %s", row->line, row->text);
	else
		buffer_printf(&text, "  %s:%u  %s", site_module_name(row->file), row->line,
			      row->text + strspn(row->text, " "));

	AUTO_FREE char *raw = buffer_text(&text);

	return text_printable(raw);
}

/* The bytes of the text that fit into `*columns`, which becomes the columns that they take. */
static int fit(const char *text, int *columns)
{
	int used = 0, size = 0;

	while (text[size]) {
		wchar_t character;
		size_t length = mbrtowc(&character, text + size, MB_CUR_MAX, &(mbstate_t){ 0 });
		int width = length > MB_CUR_MAX ? 1 : MAX(wcwidth(character), 0);

		if (used + width > *columns)
			break;
		used += width;
		for (size++; (text[size] & 0xc0) == 0x80;)
			size++;
	}
	*columns = used;
	return size;
}

/* Returns the columns that it took. */
static int add_side(struct buffer *line, const char *text, int columns)
{
	int used = columns, size = fit(text, &used);

	if (text[size]) {
		used = columns - 3;
		size = fit(text, &used);
	}
	buffer_printf(line, "%.*s%s", size, text, text[size] ? "..." : "");
	return used + (text[size] ? 3 : 0);
}

static void put_sides(FILE *out, const struct layout *layout, const char *before, char mark,
		      const char *after)
{
	struct buffer line = { 0 };
	int used = add_side(&line, before, layout->side_columns);

	buffer_printf(&line, "%*s %c ", layout->side_columns - used, "", mark);
	add_side(&line, after, layout->side_columns);
	while (line.count && line.at[line.count - 1] == ' ')
		line.count--;
	fprintf(out, "%s\n", buffer_text(&line));
	vec_free(&line);
}

static void put_sentence(FILE *out, const char *label, const char *text)
{
	AUTO_FREE char *raw = mem_printf("%s: %s", label, text);
	AUTO_FREE char *safe = text_printable(raw);

	fprintf(out, "%s\n", safe);
}

static void put_summary(FILE *out, const struct layout *layout, const struct annotated_run *run)
{
	const struct annotation *annotation = run->annotation;
	const struct figures *figures = &annotation->figures;
	AUTO_FREE char *text =
		mem_printf("%s in %s: %s in this code (%s sample%s), %s in what it calls",
			   annotation->function, site_module_name(annotation->module),
			   amount(layout, figures->self).text, text_count(figures->samples).text,
			   figures->samples == 1 ? "" : "s", amount(layout, figures->calls).text);

	put_sentence(out, run->style.recording, text);
}

static void put_titles(FILE *out, const struct layout *layout, struct annotated_run *const runs[2])
{
	char *titles[2];

	for (size_t i = 0; i < 2; i++) {
		AUTO_FREE char *name = text_printable(runs[i]->style.recording);

		titles[i] = mem_printf("%*s%*s  %s", AMOUNT_COLUMNS, "Self",
				       layout->has_calls ? AMOUNT_COLUMNS + 1 : 0,
				       layout->has_calls ? "Calls" : "", name);
	}
	fputc('\n', out);
	put_sides(out, layout, titles[0], ' ', titles[1]);
	free(titles[0]);
	free(titles[1]);
}

static bool has_calls(const struct annotation *annotation)
{
	vec_for_each(row, &annotation->rows)
		if (row->figures.calls)
			return true;
	return false;
}

static bool lacks_source(const struct annotation *annotation)
{
	vec_for_each(row, &annotation->rows)
		if (row->kind == ANNOTATION_LINE && row->line && *row->text)
			return false;
	return annotation->mode == ANNOTATION_SOURCE;
}

static int widest_row(const struct layout *layout, const struct annotation *annotation, int limit)
{
	int widest = SIDE_MIN_COLUMNS;

	vec_for_each(row, &annotation->rows) {
		AUTO_FREE char *text = side_text(layout, annotation, row);
		int columns = limit;

		widest = MAX(widest, text[fit(text, &columns)] ? limit : columns);
	}
	return widest;
}

static void put_rows(FILE *out, const struct layout *layout, const struct annotation *before,
		     const struct annotation *after)
{
	struct alignment pairs = { 0 };
	bool is_matched = alignment_build(&pairs, before, after);

	vec_for_each(pair, &pairs) {
		AUTO_FREE char *left = side_text(layout, before, pair->before);
		AUTO_FREE char *right = side_text(layout, after, pair->after);
		const char *mark = pair->is_same   ? " "
				   : !pair->after  ? "<"
				   : !pair->before ? ">"
						   : "|";

		put_sides(out, layout, left, *mark, right);
	}
	if (!is_matched)
		fputs("\nThe listings differ in too many rows to be matched, and are paired in order.\n",
		      out);
	vec_free(&pairs);
}

void report_write_annotation_diff(FILE *out, struct annotated_run *before,
				  struct annotated_run *after, int columns)
{
	struct annotated_run *const runs[] = { before, after };
	struct layout layout = { .type = query_event_type(after->query) };
	int limit = (columns - GUTTER_COLUMNS) / 2;

	for (size_t i = 0; i < 2; i++)
		annotation_update(runs[i]->annotation, runs[i]->query, &runs[i]->style);

	/* Where one has no source, only instructions can be compared. */
	bool same_mode = before->annotation->mode == after->annotation->mode;
	bool needs_assembly =
		!same_mode || lacks_source(before->annotation) || lacks_source(after->annotation);

	for (size_t i = 0; i < 2 && needs_assembly; i++) {
		runs[i]->style.mode = same_mode ? ANNOTATION_BOTH : ANNOTATION_ASSEMBLY;
		annotation_update(runs[i]->annotation, runs[i]->query, &runs[i]->style);
	}
	layout.has_calls = has_calls(before->annotation) || has_calls(after->annotation);
	layout.side_columns = MAX(widest_row(&layout, before->annotation, limit),
				  widest_row(&layout, after->annotation, limit));

	for (size_t i = 0; i < 2; i++)
		vec_for_each(warning, &runs[i]->annotation->warnings)
			put_sentence(out, runs[i]->style.recording, *warning);
	for (size_t i = 0; i < 2; i++)
		put_summary(out, &layout, runs[i]);
	put_titles(out, &layout, runs);
	put_rows(out, &layout, before->annotation, after->annotation);
	if (before->annotation->notes.count || after->annotation->notes.count)
		fputc('\n', out);
	for (size_t i = 0; i < 2; i++)
		vec_for_each(note, &runs[i]->annotation->notes)
			put_sentence(out, runs[i]->style.recording, *note);
}
