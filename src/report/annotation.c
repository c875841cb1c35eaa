// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/annotation.h"

#include <inttypes.h>

#include "base/text.h"
#include "query/site.h"

enum {
	HOTTEST_LINES = 5
};

static void put(FILE *out, const char *before, const char *text)
{
	AUTO_FREE char *safe = text_printable(text);

	if (*text)
		fprintf(out, "%s%s", before, safe);
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void put_share(FILE *out, uint64_t part, uint64_t whole)
{
	if (part)
		fprintf(out, " %6.2f%%", percent(part, whole));
	else
		fprintf(out, "%8s", "");
}

static void put_titles(FILE *out, const struct annotation *annotation, const char *title)
{
	fprintf(out, "\n%8s%8s%9s%8s  %s\n", "Self", "Local",
		annotation->weighs_bytes ? "Bytes" : "Samples", "Calls", title);
}

static void put_figures(FILE *out, const struct annotation *annotation,
			const struct figures *figures)
{
	put_share(out, figures->self, annotation->whole);
	put_share(out, figures->self, annotation->figures.self);
	if (annotation->weighs_bytes && figures->self)
		fprintf(out, " %8s", text_size(figures->self).text);
	else
		fprintf(out, " %8.0" PRIu64, figures->samples);
	put_share(out, figures->calls, annotation->whole);
	fputs("  ", out);
}

static void put_place(FILE *out, const struct annotation_row *row)
{
	put(out, "", site_module_name(row->file));
	if (row->line)
		fprintf(out, ":%u", row->line);
	put(out, row->line ? "  " : "", row->text + strspn(row->text, " "));
}

static void put_instruction(FILE *out, const struct annotation *annotation,
			    const struct annotation_row *row)
{
	fprintf(out, "%*" PRIx64 ":", annotation->address_digits + 2, row->address);
	put(out, "  ", row->text);
	if (annotation->mode == ANNOTATION_ASSEMBLY)
		put(out, "  # inlined ", row->inlined);
}

static void put_row(FILE *out, const struct annotation *annotation, size_t index)
{
	const struct annotation_row *row = &annotation->rows.at[index];
	char arrows[ARROWS_TEXT_SIZE];

	put_figures(out, annotation, &row->figures);
	annotation_draw_arrows(annotation, index, false, arrows);
	if (annotation->mode != ANNOTATION_SOURCE)
		fprintf(out, "%s ", arrows);
	if (row->kind == ANNOTATION_HEADING) {
		put(out, "== ", row->text);
	} else if (row->kind == ANNOTATION_GAP) {
		fputs("  ...", out);
	} else if (row->kind == ANNOTATION_INSTRUCTION) {
		put_instruction(out, annotation, row);
	} else if (annotation->mode == ANNOTATION_SOURCE) {
		fprintf(out, "%5.0u", row->line);
		put(out, "  ", row->text);
	} else {
		put_place(out, row);
	}
	put(out, "  # ", row->remark);
	fputc('\n', out);
}

static void put_summary(FILE *out, const struct annotation *annotation, const struct query *query)
{
	const struct figures *figures = &annotation->figures;

	put(out, "", annotation->function);
	put(out, " in ", annotation->module);
	put(out, "\n", query_event_name(query->profile, query_event(query)));
	fprintf(out, ": %.2f%% in this code (", percent(figures->self, annotation->whole));
	if (annotation->weighs_bytes)
		fputs(text_size(figures->self).text, out);
	else
		fprintf(out, "%s sample%s", text_count(figures->samples).text,
			figures->samples == 1 ? "" : "s");
	fprintf(out, "), %.2f%% in what it calls\n", percent(figures->calls, annotation->whole));
}

static void put_hottest_lines(FILE *out, const struct annotation *annotation)
{
	size_t index = SIZE_MAX;

	for (size_t shown = 0; shown < HOTTEST_LINES; shown++) {
		index = annotation_next_hottest(annotation, index);
		if (index == SIZE_MAX)
			return;
		if (!shown)
			put_titles(out, annotation, "Hottest lines");
		put_figures(out, annotation, &annotation->rows.at[index].figures);
		put_place(out, &annotation->rows.at[index]);
		put(out, "  # inlined ", annotation->rows.at[index].inlined);
		fputc('\n', out);
	}
}

static void put_sentence(FILE *out, const char *text)
{
	put(out, "", text);
	fputc('\n', out);
}

/* The summary and the hottest lines, which need the rows of another mode. The caller frees it. */
static char *overview(struct annotation *annotation, const struct query *query,
		      struct annotation_style style)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		abort();
	if (style.mode == ANNOTATION_BOTH)
		style.mode = ANNOTATION_SOURCE;
	annotation_update(annotation, query, &style);
	put_summary(out, annotation, query);
	if (annotation->mode == ANNOTATION_SOURCE)
		put_hottest_lines(out, annotation);
	fclose(out);
	return text;
}

void report_write_annotation(FILE *out, struct annotation *annotation, const struct query *query,
			     const struct annotation_style *style)
{
	AUTO_FREE char *top = overview(annotation, query, *style);

	annotation_update(annotation, query, style);
	vec_for_each(warning, &annotation->warnings)
		put_sentence(out, *warning);
	fprintf(out, "%s%s", annotation->warnings.count ? "\n" : "", top);
	put_titles(out, annotation, annotation_mode_title(annotation->mode));
	for (size_t i = 0; i < annotation->rows.count; i++)
		put_row(out, annotation, i);
	if (annotation->notes.count)
		fputc('\n', out);
	vec_for_each(note, &annotation->notes)
		put_sentence(out, *note);
}
