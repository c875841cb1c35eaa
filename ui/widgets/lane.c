// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/widgets/lane.h"

#include "ui/widgets/name.h"

/* A cell that ran for this share of its time is filled, and can hold a name. */
#define FULL 0.8

enum {
	MIN_NAME = 5,	   /* columns; a name that is cut shorter says nothing */
	LEGEND_NAME = 24,  /* the most that one takes in the legend */
	SAMPLE_COLUMNS = 3 /* samples that lie this far apart are drawn one by one */
};

static const struct {
	const char *glyph;
	enum style style;
} looks[SPAN_STATES] = {
	[SPAN_RUNNING] = { "█", STYLE_GOOD }, [WAIT_UNKNOWN] = { "┄", STYLE_DIM },
	[WAIT_LOCK] = { "═", STYLE_BAD },     [WAIT_SLEEP] = { "─", STYLE_DIM },
	[WAIT_IO] = { "≈", STYLE_KEY },	      [WAIT_CPU] = { "░", STYLE_WARM },
	[WAIT_POLL] = { "∘", STYLE_INLINED }, [SPAN_CALL] = { "━", STYLE_GUEST },
};

enum style lane_state_style(unsigned state)
{
	return looks[state].style;
}

static bool runs(const struct lane_cell *cell)
{
	return cell->span && cell->span->state == SPAN_RUNNING;
}

/* THEME_SERIES if it has none. */
static size_t place_of(const struct palette *palette, uint32_t label)
{
	size_t place = label ? 0 : THEME_SERIES;

	while (place < THEME_SERIES && palette->labels[place] != label)
		place++;
	return place;
}

/* Takes the label that has most cells out of the map; 0 if there is none. */
static uint32_t take_widest(struct map *widths)
{
	struct map_slot widest = { 0 };

	map_for_each(slot, widths)
		if (slot->value > widest.value ||
		    (slot->value == widest.value && slot->key < widest.key))
			widest = *slot;
	map_remove(widths, widest.key);
	return (uint32_t)widest.key;
}

void palette_choose(struct palette *palette, const struct theme *theme,
		    const struct lane_cell *cells, size_t count)
{
	struct palette old = *palette;
	uint32_t widest[THEME_SERIES] = { 0 };
	struct map widths = { 0 };

	*palette = (struct palette){ 0 };
	memset(palette->order, THEME_SERIES, sizeof(palette->order));
	for (const struct lane_cell *cell = cells; cell < cells + count; cell++) {
		palette->states |= cell->span ? 1U << cell->span->state : 0;
		palette->has_gaps |= cell->thread && !cell->span;
		palette->has_wakeups |= cell->wakes;
		if (runs(cell) && cell->span->label)
			map_put(&widths, cell->span->label,
				map_get(&widths, cell->span->label) + 1);
		else if (runs(cell))
			palette->has_others = true;
	}
	for (size_t i = 0; i < theme->series; i++) {
		widest[i] = take_widest(&widths);
		if (place_of(&old, widest[i]) < THEME_SERIES)
			palette->labels[place_of(&old, widest[i])] = widest[i];
	}
	for (size_t i = 0, unused = 0; i < THEME_SERIES && widest[i]; i++) {
		if (place_of(palette, widest[i]) == THEME_SERIES) {
			while (palette->labels[unused])
				unused++;
			palette->labels[unused] = widest[i];
		}
		palette->order[i] = (uint8_t)place_of(palette, widest[i]);
	}
	palette->has_others |= widths.count;
	map_deinit(&widths);
}

/* Without colours, a capital stands for a full cell. */
static void draw_letter(struct pen *pen, size_t place, bool is_full)
{
	pen_printf(pen, STYLE_BOLD, "%c", (is_full ? "ABCDEFGH#" : "abcdefgh+")[place]);
}

static void draw_swatch(struct pen *pen, size_t place, const char *name)
{
	AUTO_FREE char *shown = name_shorten(name, LEGEND_NAME);

	if (pen_room(pen) < 3 + MIN(draw_width(pen->theme, shown), 2 * MIN_NAME))
		return;
	pen_skip(pen, 1);
	if (pen->theme->colours)
		pen_text(pen, STYLE_SERIES + place, "■");
	else
		draw_letter(pen, place, true);
	pen_skip(pen, 1);
	name_draw(pen, STYLE_PLAIN, shown, 0);
	pen_skip(pen, 1);
}

void palette_draw_functions(const struct palette *palette, const struct timeline *timeline,
			    struct pen pen)
{
	for (size_t i = 0; i < THEME_SERIES && palette->order[i] < THEME_SERIES; i++)
		draw_swatch(&pen, palette->order[i],
			    timeline->labels->all.at[palette->labels[palette->order[i]]].function);
	if (palette->has_others)
		draw_swatch(&pen, THEME_SERIES, "other code");
}

static void draw_meaning(struct pen *pen, enum style style, const char *glyph, const char *meaning)
{
	if (pen_room(pen) < 3 + (int)strlen(meaning))
		return;
	pen_printf(pen, style, " %s", glyph);
	pen_printf(pen, STYLE_PLAIN, " %s", meaning);
	pen_skip(pen, 1);
}

void palette_draw_states(const struct palette *palette, struct pen *pen)
{
	static const uint8_t order[] = { WAIT_CPU,  WAIT_LOCK,	  WAIT_IO,  WAIT_SLEEP,
					 WAIT_POLL, WAIT_UNKNOWN, SPAN_CALL };

	for (const uint8_t *state = order; state < order + ARRAY_SIZE(order); state++)
		if (palette->states >> *state & 1)
			draw_meaning(pen, looks[*state].style, looks[*state].glyph,
				     *state == WAIT_UNKNOWN ? "other wait"
							    : span_state_name(*state));
	if (palette->has_wakeups)
		draw_meaning(pen, STYLE_BOLD, "↑", "wakes a thread");
	if (palette->has_gaps)
		draw_meaning(pen, STYLE_FAINT, "·", "unknown");
}

static bool ends_sample(const struct lane_cell *cell, const struct timeline *timeline)
{
	return runs(cell) && cell->count &&
	       timeline->events.period >= SAMPLE_COLUMNS * timeline->step;
}

bool lane_changes(const struct lane *lane, const struct lane_cell *cells, size_t column,
		  const struct timeline *timeline)
{
	const struct lane_cell *cell = &cells[column], *before = column ? cell - 1 : NULL;

	if (!before || !cell->span != !before->span || cell->wakes ||
	    ends_sample(before, timeline) ||
	    (lane->kind == LANE_SUM ? !cell->thread != !before->thread
				    : cell->thread != before->thread))
		return true;
	return cell->span &&
	       (cell->span->state != before->span->state ||
		cell->span->label != before->span->label || (lane->level && cell->count));
}

/* A line with a name in it, if there is room. */
static void draw_line(struct pen pen, unsigned state, const char *function)
{
	const char *kind = state == SPAN_CALL ? "" : span_state_name(state);
	struct pen line = pen;

	pen_repeat(&line, pen_room(&line), looks[state].style, looks[state].glyph);
	if (pen_room(&pen) < (int)(strlen(kind) ?: MIN_NAME) + 6)
		return;
	pen_skip(&pen, 2);
	pen_printf(&pen, looks[state].style, " %s", kind);
	if (*function && (!*kind || pen_room(&pen) >= 2 * MIN_NAME + 7)) {
		pen_text(&pen, looks[state].style, *kind ? " in " : "");
		name_draw(&pen, looks[state].style, function, 3);
	}
	pen_text(&pen, looks[state].style, " ");
}

static void draw_fill(struct pen pen, size_t place, const char *function, bool has_edge)
{
	struct pen fill = pen;

	pen_repeat(&fill, pen_room(&fill), STYLE_SERIES_FILL + place, " ");
	if (has_edge || pen_room(&pen) > MIN_NAME)
		pen_text(&pen, STYLE_SERIES_FILL + place, has_edge ? "▏" : " ");
	if (pen_room(&pen) > MIN_NAME)
		name_draw(&pen, STYLE_SERIES_FILL + place, function, 1);
}

static void draw_running(const struct lane *lane, const struct lane_cell *cells, size_t place,
			 const char *function, struct pen pen)
{
	bool has_edge = lane->count > 1 && pen_room(&pen) > 1;

	while (pen_room(&pen)) {
		int full = 0;

		while (lane->kind != LANE_SUM && full < pen_room(&pen) &&
		       cells[full].height >= FULL)
			full++;
		if (!pen.theme->colours) {
			draw_letter(&pen, place, cells++->height >= FULL);
		} else if (full) {
			draw_fill(pen_take(&pen, full), place, function, has_edge);
			cells += full;
		} else {
			pen_level(&pen, STYLE_SERIES + place, MAX(cells->height, 0.01));
			cells++;
		}
		has_edge = false;
	}
}

/* Cells that look alike, as many as the pen has columns. */
static void draw_run(const struct lane *lane, const struct lane_cell *cells,
		     const struct timeline *timeline, const struct palette *palette, struct pen pen)
{
	const struct span *span = cells->span;
	const char *function = span ? timeline->labels->all.at[span->label].function : "";

	if (!span) {
		pen_repeat(&pen, pen_room(&pen), STYLE_FAINT, cells->thread ? "·" : " ");
	} else if (span->state == SPAN_RUNNING) {
		draw_running(lane, cells, place_of(palette, span->label), function, pen);
	} else {
		draw_line(pen, span->state, function);
		if (span->state == SPAN_CALL && cells->count > 1)
			pen_level(&pen, looks[SPAN_CALL].style, MAX(cells->height, 0.01));
		else if (span->state == SPAN_CALL && cells->count)
			pen_text(&pen, looks[SPAN_CALL].style, "┃");
	}
}

static void draw_marks(const struct lane_cell *cells, const struct timeline *timeline,
		       const struct palette *palette, struct pen pen)
{
	for (const struct lane_cell *cell = cells; pen_room(&pen); cell++) {
		bool is_filled = runs(cell) && cell->height >= FULL && pen.theme->colours;
		enum style style =
			is_filled ? STYLE_SERIES_FILL + place_of(palette, cell->span->label)
				  : STYLE_BOLD;

		if (cell->wakes || ends_sample(cell, timeline))
			pen_text(&pen, style, cell->wakes ? "↑" : "•");
		else
			pen_skip(&pen, 1);
	}
}

void lane_draw(const struct lane *lane, const struct lane_cell *cells,
	       const struct timeline *timeline, const struct palette *palette, struct pen pen)
{
	struct pen marks = pen = pen_take(&pen, (int)timeline->columns);

	for (size_t first = 0, end; pen_room(&pen); first = end) {
		end = first + 1;
		while (end < timeline->columns && !lane_changes(lane, cells, end, timeline))
			end++;
		draw_run(lane, cells + first, timeline, palette,
			 pen_take(&pen, (int)(end - first)));
	}
	draw_marks(cells, timeline, palette, marks);
}
