// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/frame/breadcrumb.h"

#include "query/site.h"
#include "ui/widgets/name.h"

enum {
	LONGEST_CRUMB = 48
};

static char *crumb_text(const struct ui_state *ui, size_t index)
{
	size_t term = 0;

	switch (ui->history.at[index]) {
	case STEP_TIME:
		return mem_strdup(time_window_label(&ui->time_window).text);
	case STEP_SEARCH:
		return mem_printf("/%s", ui->search.text);
	case STEP_BASELINE:
		return mem_printf("against %s", time_window_range(ui->baseline_window).text);
	case STEP_FAST_BASELINE:
		return mem_strdup("against the fast calls");
	default:
		for (size_t i = 0; i < index; i++)
			term += ui->history.at[i] == STEP_TERM;
		return name_shorten(ui->filter.terms.at[term].label, LONGEST_CRUMB);
	}
}

/* The oldest crumb from which the rest fit; the newest always shows. */
static size_t first_shown(const struct ui_state *ui, const struct pen *pen)
{
	size_t first = ui->history.count;

	for (int room = pen_room(pen); first; first--) {
		AUTO_FREE char *text = crumb_text(ui, first - 1);

		room -= draw_width(pen->theme, text) + 3;
		if (room < (first > 1 ? 4 : 0) && first < ui->history.count)
			break;
	}
	return first;
}

bool breadcrumb_is_needed(const struct ui_state *ui)
{
	return ui->history.count || ui->old || ui->filter.frames > FRAMES_MIXED ||
	       ui->filter.fold_libraries;
}

void breadcrumb_draw(const struct ui_state *ui, struct pen pen)
{
	if (ui->old)
		pen_printf(&pen, STYLE_WARNING, " against %s", site_module_name(ui->old->path));
	else if (ui->filter.frames <= FRAMES_MIXED && !ui->filter.fold_libraries)
		pen_text(&pen, STYLE_DIM, " all");
	if (ui->filter.frames > FRAMES_MIXED)
		pen_printf(&pen, STYLE_ACCENT, " [%s frames]",
			   filter_frames_name(ui->filter.frames));
	if (ui->filter.fold_libraries)
		pen_text(&pen, STYLE_ACCENT, " [library code folded]");

	size_t first = first_shown(ui, &pen);

	if (first)
		pen_text(&pen, STYLE_DIM, " › …");
	for (size_t i = first; i < ui->history.count; i++) {
		AUTO_FREE char *text = crumb_text(ui, i);

		pen_text(&pen, STYLE_DIM, " › ");
		pen_text(&pen, i + 1 == ui->history.count ? STYLE_KEY : STYLE_ACCENT, text);
	}
	if (ui->history.count && pen_room(&pen) >= 11)
		pen_text(&pen, STYLE_DIM, "   Esc back");
}
