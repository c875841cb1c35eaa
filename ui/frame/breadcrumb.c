// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/frame/breadcrumb.h"

#include "query/site.h"
#include "ui/widgets/name.h"

enum {
	LONGEST_CRUMB = 48
};

static char *crumb_text(const struct scene *scene, size_t index)
{
	size_t term = 0;

	switch (scene->trail.at[index]) {
	case STEP_TIME:
		return mem_strdup(timeline_label(&scene->timeline).text);
	case STEP_SEARCH:
		return mem_printf("/%s", scene->search.text);
	case STEP_BASELINE:
		return mem_printf("against %s", timeline_range(scene->baseline_window).text);
	default:
		for (size_t i = 0; i < index; i++)
			term += scene->trail.at[i] == STEP_TERM;
		return name_shorten(scene->filter.terms.at[term].label, LONGEST_CRUMB);
	}
}

/* The oldest crumb from which the rest fit; the newest always shows. */
static size_t first_shown(const struct scene *scene, const struct pen *pen)
{
	size_t first = scene->trail.count;

	for (int room = pen_room(pen); first; first--) {
		AUTO_FREE char *text = crumb_text(scene, first - 1);

		room -= draw_width(pen->theme, text) + 3;
		if (room < (first > 1 ? 4 : 0) && first < scene->trail.count)
			break;
	}
	return first;
}

void crumbs_draw(const struct scene *scene, struct pen pen)
{
	if (scene->old)
		pen_printf(&pen, STYLE_WARNING, " against %s", site_module_name(scene->old->path));
	else
		pen_text(&pen, STYLE_DIM, " all");

	size_t first = first_shown(scene, &pen);

	if (first)
		pen_text(&pen, STYLE_DIM, " › …");
	for (size_t i = first; i < scene->trail.count; i++) {
		AUTO_FREE char *text = crumb_text(scene, i);

		pen_text(&pen, STYLE_DIM, " › ");
		pen_text(&pen, i + 1 == scene->trail.count ? STYLE_KEY : STYLE_ACCENT, text);
	}
	if (scene->trail.count && pen_room(&pen) >= 11)
		pen_text(&pen, STYLE_DIM, "   Esc back");
}
