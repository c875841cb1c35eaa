// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/widgets/cpumap.h"

enum {
	GROUP = 8, /* CPUs between gaps */
	LABEL = 6,
};

/* A power of two, so that the lines start on round numbers. */
static uint64_t cpus_in_line(int width)
{
	int groups = 1;

	while (LABEL + 2 * groups * (GROUP + 1) <= width)
		groups *= 2;
	return (uint64_t)groups * GROUP;
}

static void draw_cpu(struct pen pen, uint64_t place, const struct cell *busy, bool is_offline)
{
	double share = busy->number / 100;

	pen_skip(&pen, LABEL + (int)(place + place / GROUP));
	if (pen.selected)
		pen_text(&pen, STYLE_SELECTED, "▼");
	else if (is_offline || !busy->set)
		pen_text(&pen, STYLE_DIM, is_offline ? "×" : "?");
	else if (share < 0.02)
		pen_text(&pen, STYLE_DIM, "·");
	else
		pen_level(&pen, theme_load(share), share);
}

void cpumap_draw(const struct grid *grid, struct area *area)
{
	if (grid->lines.count < (size_t)MAX(area->height, GROUP))
		return;

	int cpu = sheet_find_column(grid->sheet, "cpu");
	int busy = sheet_find_column(grid->sheet, "busy_percent");
	uint64_t in_line = cpus_in_line(area->width), last = 0;

	if (cpu < 0 || busy < 0)
		return;
	vec_for_each(line, &grid->lines)
		last = MAX(last, line->row->cells[cpu].count);
	if (last / in_line >= (uint64_t)area->height / 2)
		return;

	struct area map = area_take_top(area, (int)(last / in_line) + 1);

	for (int row = 0; row < map.height; row++) {
		struct pen pen = area_pen(map, row);

		pen_printf(&pen, STYLE_HEADING, "%*d", LABEL - 2, row * (int)in_line);
	}
	vec_for_each(line, &grid->lines) {
		const struct sheet_row *row = line->row;
		struct pen pen = area_pen(map, (int)(row->cells[cpu].count / in_line));

		pen.selected = row == grid_row(grid);
		draw_cpu(pen, row->cells[cpu].count % in_line, &row->cells[busy],
			 row->flags & ROW_DIM);
	}
}
