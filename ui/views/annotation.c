// SPDX-License-Identifier: GPL-2.0-or-later
/* One function's source and instructions, opened over a tab. */
#include <inttypes.h>
#include <stdio.h>

#include "query/annotation/annotation.h"
#include "query/site.h"
#include "ui/widgets/list.h"
#include "ui/widgets/name.h"
#include "ui/frame/view.h"

enum {
	SHARE_COLUMNS = 7,
	BAR_COLUMNS = 6,
	BAR_NEEDS_COLUMNS = 100,
	NOTES_MAX = 2,
	SCROLL_COLUMNS = 8,
	SCROLL_MAX = 1000
};

/* One function. Enter on a call opens another page, and Esc closes it. */
struct page {
	struct annotation *annotation;
	struct list list;
	bool placed;		   /* it has been opened at its hottest place */
	VEC(uint64_t) jumped_from; /* the ids of the rows that Esc returns to */
	size_t hot;		   /* 1 + the row that N last went to, or 0 */
};

struct state {
	VEC(struct page) pages;
	struct annotation_style style;
	size_t scroll; /* characters of each row's text that are left out */
};

static struct page *page_of(struct state *state)
{
	return state->pages.count ? &state->pages.at[state->pages.count - 1] : NULL;
}

static const struct annotation_row *selected_row(const struct page *page)
{
	const struct annotation *annotation = page->annotation;

	return page->list.selected < annotation->rows.count
		       ? &annotation->rows.at[page->list.selected]
		       : NULL;
}

static void close_page(struct state *state)
{
	annotation_destroy(page_of(state)->annotation);
	vec_free(&page_of(state)->jumped_from);
	state->pages.count--;
}

static void enter(void *opaque, struct ui_state *ui)
{
	struct state *state = opaque;
	const struct cursor *cursor = &ui->cursor;

	state->style.sources = ui->sources;
	state->style.recording = ui->session->is_replay ? ui->session->path : NULL;
	if (!state->pages.count && cursor->function && cursor->module)
		vec_push(&state->pages, (struct page){ .annotation = annotation_create(
							       cursor->function, cursor->module) });
}

static void deinit(void *opaque)
{
	struct state *state = opaque;

	while (state->pages.count)
		close_page(state);
	vec_free(&state->pages);
}

/* The row with that id, or in another mode the hottest of the same code; or SIZE_MAX. */
static size_t find_row(const struct annotation *annotation, const struct annotation_row *old)
{
	size_t best = SIZE_MAX;
	uint64_t best_score = 0;

	for (size_t i = 0; i < annotation->rows.count; i++) {
		const struct annotation_row *row = &annotation->rows.at[i];
		bool same = (old->line && row->line == old->line && row->file == old->file) ||
			    (old->address && row->address == old->address);
		uint64_t score = same ? 1 + row->figures.self + row->figures.calls : 0;

		if (row->id == old->id)
			return i;
		if (score > best_score) {
			best = i;
			best_score = score;
		}
	}
	return best;
}

/* From anywhere else, and after the coolest, it starts again at the hottest. */
static void go_to_next_hottest(struct page *page)
{
	size_t index = SIZE_MAX;

	if (selected_row(page) && page->hot == page->list.selected + 1)
		index = annotation_next_hottest(page->annotation, page->list.selected);
	if (index == SIZE_MAX)
		index = annotation_next_hottest(page->annotation, SIZE_MAX);
	page->hot = index + 1;
	if (page->hot)
		list_jump(&page->list, index);
}

static bool update(void *opaque, struct ui_state *ui)
{
	struct state *state = opaque;
	struct page *page = page_of(state);

	if (!page)
		return true;

	const struct query query = ui_state_query(ui);
	const struct annotation_row old =
		selected_row(page) ? *selected_row(page) : (struct annotation_row){ 0 };
	size_t above = sub_or_zero(page->list.selected, page->list.top);

	if (!annotation_update(page->annotation, &query, &state->style))
		return false;

	size_t index = page->placed ? find_row(page->annotation, &old) : SIZE_MAX;

	if (index != SIZE_MAX) {
		page->list.selected = index;
		page->list.top = sub_or_zero(index, above);
	} else {
		page->hot = 0;
		go_to_next_hottest(page);
		page->placed = page->hot;
	}
	return true;
}

static double share(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}

static void draw_share(struct pen *pen, enum style style, uint64_t part, uint64_t whole)
{
	char text[16] = "";

	if (share(part, whole) >= 0.0005)
		snprintf(text, sizeof(text), "%.1f%%", 100 * share(part, whole));
	else if (part)
		strcpy(text, "<0.1%");
	pen_right(pen, SHARE_COLUMNS, style, text);
}

static void draw_figures(struct pen *pen, const struct annotation *annotation,
			 const struct annotation_row *row, bool with_bar)
{
	const struct figures *figures = &row->figures;
	double local = share(figures->self, annotation->figures.self);
	/* A line above its instructions only repeats their sum. */
	bool repeats = row->kind == ANNOTATION_LINE && annotation->mode == ANNOTATION_BOTH;
	enum style style = repeats ? STYLE_DIM : theme_heat(local);

	draw_share(pen, style, figures->self, annotation->whole);
	draw_share(pen, style, figures->self, annotation->figures.self);
	if (with_bar) {
		pen_skip(pen, 1);
		pen_bar(pen, BAR_COLUMNS, style, repeats ? 0 : local);
	}
	draw_share(pen, repeats ? STYLE_DIM : STYLE_PLAIN, figures->calls, annotation->whole);
	pen_skip(pen, 1);
}

/* Draws what is left of the text once `*scroll` characters are taken off. */
static void draw_scrolled(struct pen *pen, size_t *scroll, enum style style, const char *text)
{
	for (; *scroll && *text; --*scroll)
		for (text++; (*text & 0xc0) == 0x80;)
			text++;
	pen_text(pen, style, text);
}

static void draw_instruction(struct pen *pen, size_t *scroll, const struct annotation *annotation,
			     const struct annotation_row *row, bool is_target)
{
	pen_printf(pen, is_target ? STYLE_KEY : STYLE_DIM, "%*" PRIx64 "  ",
		   annotation->address_digits + 2, row->address);
	draw_scrolled(pen, scroll, *row->inlined ? STYLE_INLINED : STYLE_PLAIN, row->text);
}

static void draw_line(struct pen *pen, size_t *scroll, const struct annotation *annotation,
		      const struct annotation_row *row)
{
	bool alone = annotation->mode == ANNOTATION_SOURCE;

	if (alone)
		pen_printf(pen, STYLE_DIM, "%5.0u  ", row->line);
	else if (row->line)
		pen_printf(pen, STYLE_ACCENT, "%s:%u  ", site_module_name(row->file), row->line);
	draw_scrolled(pen, scroll, alone ? STYLE_PLAIN : STYLE_BOLD,
		      row->text + (alone ? 0 : strspn(row->text, " ")));
}

static void draw_remark(struct pen *pen, size_t *scroll, const struct annotation *annotation,
			const struct annotation_row *row)
{
	bool marks_inlined = annotation->mode == ANNOTATION_ASSEMBLY && *row->inlined;
	AUTO_FREE char *name = name_shorten(*row->remark ? row->remark : row->inlined,
					    pen_room(pen) + (int)*scroll - 12);

	if (!*row->remark && !marks_inlined)
		return;
	draw_scrolled(pen, scroll, STYLE_DIM, *row->remark ? "  " : "  inlined ");
	draw_scrolled(pen, scroll, row->callee.function ? STYLE_LIBRARY : STYLE_DIM, name);
}

static void draw_row(const struct state *state, const struct page *page, size_t index)
{
	const struct annotation *annotation = page->annotation;
	const struct annotation_row *row = &annotation->rows.at[index];
	struct pen pen = list_pen(&page->list, index);
	size_t from = page->list.selected, to = selected_row(page)->jump - 1;
	bool in_jump = to != SIZE_MAX && index >= MIN(from, to) && index <= MAX(from, to);
	size_t scroll = state->scroll;
	char arrows[ARROWS_TEXT_SIZE];

	if (index == from)
		pen_select(&pen);
	pen.end--; /* the scrollbar's */
	draw_figures(&pen, annotation, row, page->list.area.width >= BAR_NEEDS_COLUMNS);
	annotation_draw_arrows(annotation, index, true, arrows);
	if (annotation->mode != ANNOTATION_SOURCE)
		pen_printf(&pen, in_jump ? STYLE_KEY : STYLE_DIM, "%s ", arrows);
	if (row->kind == ANNOTATION_HEADING)
		name_draw(&pen, STYLE_HEADING, row->text, 0);
	else if (row->kind == ANNOTATION_GAP)
		pen_text(&pen, STYLE_DIM, "    …");
	else if (row->kind == ANNOTATION_LINE)
		draw_line(&pen, &scroll, annotation, row);
	else
		draw_instruction(&pen, &scroll, annotation, row, index == to);
	draw_remark(&pen, &scroll, annotation, row);
}

static void draw_title(struct pen pen, const struct annotation *annotation)
{
	AUTO_FREE char *rest = mem_printf(
		"  %s   %.1f%% here, %.1f%% in calls", site_module_name(annotation->module),
		100 * share(annotation->figures.self, annotation->whole),
		100 * share(annotation->figures.calls, annotation->whole));

	pen_skip(&pen, 1);
	name_draw(&pen, STYLE_BOLD, annotation->function,
		  MIN(draw_width(pen.theme, rest), pen_room(&pen) / 2));
	pen_text(&pen, STYLE_PLAIN, rest);
}

static void draw_column_titles(struct pen pen, const struct state *state,
			       const struct annotation *annotation)
{
	bool with_bar = pen_room(&pen) >= BAR_NEEDS_COLUMNS;

	pen_right(&pen, SHARE_COLUMNS, STYLE_HEADING, "Self");
	pen_right(&pen, SHARE_COLUMNS, STYLE_HEADING, "Local");
	pen_right(&pen, SHARE_COLUMNS + (with_bar ? BAR_COLUMNS + 1 : 0), STYLE_HEADING, "Calls");
	pen_printf(&pen, STYLE_HEADING, "  %s", annotation_mode_title(annotation->mode));
	if (annotation->mode != state->style.mode && state->style.mode == ANNOTATION_SOURCE)
		pen_text(&pen, STYLE_DIM, "  (no lines are known)");
}

/* At the top or the bottom of the area, in a quarter of it at most. */
static void draw_sentence(struct area *area, const char *text,
			  struct area (*take)(struct area *area, int rows))
{
	struct area hidden = { .theme = area->theme, .width = area->width - 2 };
	struct area part =
		take(area, MIN(area_paragraph(hidden, STYLE_WARNING, text), area->height / 4));

	area_take_left(&part, 1);
	area_paragraph(area_take_left(&part, hidden.width), STYLE_WARNING, text);
}

static void draw(void *opaque, struct ui_state *ui UNUSED, struct area area)
{
	struct state *state = opaque;
	struct page *page = page_of(state);

	if (!page) {
		area_explain(area, "This row is not a function. Esc goes back.");
		return;
	}

	const struct annotation *annotation = page->annotation;

	for (size_t i = 0; i < MIN(annotation->warnings.count, NOTES_MAX); i++)
		draw_sentence(&area, annotation->warnings.at[i], area_take_top);
	draw_title(area_pen(area_take_top(&area, 1), 0), annotation);
	if (!annotation->rows.count) {
		area_explain(area, annotation->notes.count ? annotation->notes.at[0] : "");
		return;
	}
	draw_column_titles(area_pen(area_take_top(&area, 1), 0), state, annotation);
	for (size_t i = MIN(annotation->notes.count, NOTES_MAX); i--;)
		draw_sentence(&area, annotation->notes.at[i], area_take_bottom);
	list_place(&page->list, annotation->rows.count, area);
	for (size_t i = page->list.top; i < list_end(&page->list); i++)
		draw_row(state, page, i);
	list_draw_scrollbar(&page->list);
}

static void follow(struct state *state, struct ui_state *ui)
{
	struct page *page = page_of(state);
	const struct annotation_row *row = selected_row(page);

	if (row && row->jump) {
		vec_push(&page->jumped_from, row->id);
		list_jump(&page->list, row->jump - 1);
	} else if (row && row->callee.function) {
		vec_push(&state->pages, (struct page){ .annotation = annotation_follow(
							       page->annotation, &row->callee) });
		ui->view_stale = true;
	} else {
		ui_state_say(ui, STYLE_PLAIN, "No known call or jump starts at this row.");
	}
}

static bool go_back(struct state *state, struct ui_state *ui)
{
	struct page *page = page_of(state);

	if (page->jumped_from.count) {
		const struct annotation_row from = {
			.id = page->jumped_from.at[--page->jumped_from.count]
		};
		size_t index = find_row(page->annotation, &from);

		if (index != SIZE_MAX)
			list_jump(&page->list, index);
		return true;
	}
	if (state->pages.count == 1)
		return false;
	close_page(state);
	ui->view_stale = true;
	return true;
}

static bool act(void *opaque, struct ui_state *ui, const struct input *input)
{
	struct state *state = opaque;
	struct page *page = page_of(state);

	if (!page)
		return false;
	if (list_activates(&page->list, input)) {
		follow(state, ui);
		return true;
	}
	switch (input->action) {
	case ACTION_BACK:
		return go_back(state, ui);
	case ACTION_NEXT:
		go_to_next_hottest(page);
		return true;
	case ACTION_MODE:
		state->style.mode = (state->style.mode + 1) % ANNOTATION_MODES;
		return ui->view_stale = true;
	case ACTION_SYNTAX:
		state->style.intel = !state->style.intel;
		return ui->view_stale = true;
	case ACTION_LEFT:
		state->scroll = sub_or_zero(state->scroll, SCROLL_COLUMNS);
		return true;
	case ACTION_RIGHT:
		state->scroll = MIN(state->scroll + SCROLL_COLUMNS, SCROLL_MAX);
		return true;
	default:
		if (!list_move(&page->list, input))
			return false;
		page->placed = true;
		return true;
	}
}

const struct ui_view annotation_view = {
	.title = "Annotation",
	.about =
		"One function's source and instructions. Self is a share of all samples, Local of this "
		"function's own, and Calls is the share of all samples that fell in what a row calls.",
	.scope = SCOPE_ANNOTATION,
	.state_size = sizeof(struct state),
	.draw = draw,
	.act = act,
	.enter = enter,
	.update = update,
	.deinit = deinit,
};
