/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A selection in rows that scroll. Starts as `{ 0 }`. */
#pragma once

#include "ui/frame/keys.h"

struct list {
	size_t count, selected, top;
	bool has_jumped;
	struct area area; /* where the rows were last drawn */
};

/* Before drawing: scrolls so that the selection shows. */
void list_place(struct list *list, size_t count, struct area area);
/* Selects a row, and puts it in the middle unless it shows already. */
void list_jump(struct list *list, size_t index);
/* Moves the selection. False if the input is no movement, or a click elsewhere. */
bool list_move(struct list *list, const struct input *input);
/* The same for rows without a selection: moves `top`. */
bool list_scroll(struct list *list, const struct input *input);
/* Whether it is Enter, or a click on the selected row. */
bool list_activates(const struct list *list, const struct input *input);
/* A pen for a row, which draws nothing if the row does not show. */
struct pen list_pen(const struct list *list, size_t index);
/* Draws the place of the shown rows among all, in the area's last column, unless all show. */
void list_draw_scrollbar(const struct list *list);

/* One past the last row that shows. */
static inline size_t list_end(const struct list *list)
{
	return MIN(list->count, list->top + (size_t)list->area.height);
}
