/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ui/widgets/list.h"

enum {
	WHEEL_ROWS = 3
};

static size_t page(const struct list *list)
{
	return (size_t)MAX(list->area.height, 1);
}

static size_t last_top(const struct list *list)
{
	return sub_or_zero(list->count, page(list));
}

void list_place(struct list *list, size_t count, struct area area)
{
	bool is_new = !list->area.height;

	list->count = count;
	list->area = area;
	if (is_new && list->has_jumped)
		list->top = sub_or_zero(list->selected, page(list) / 2);
	list->selected = MIN(list->selected, sub_or_zero(count, 1));
	list->top = CLAMP(list->top, sub_or_zero(list->selected + 1, page(list)), list->selected);
	list->top = MIN(list->top, last_top(list));
}

void list_jump(struct list *list, size_t index)
{
	list->selected = index;
	list->has_jumped = true;
	if (index < list->top || index >= list->top + page(list))
		list->top = sub_or_zero(index, page(list) / 2);
}

/* The rows that an action moves by; 0 for any other. */
static ssize_t distance(const struct list *list, enum action action)
{
	switch (action) {
	case ACTION_UP:
		return -1;
	case ACTION_DOWN:
		return 1;
	case ACTION_WHEEL_UP:
		return -WHEEL_ROWS;
	case ACTION_WHEEL_DOWN:
		return WHEEL_ROWS;
	case ACTION_PAGE_UP:
		return -(ssize_t)page(list);
	case ACTION_PAGE_DOWN:
		return (ssize_t)page(list);
	case ACTION_FIRST:
		return -(ssize_t)list->count - 1;
	case ACTION_LAST:
		return (ssize_t)list->count + 1;
	default:
		return 0;
	}
}

static size_t shifted(size_t index, ssize_t by, size_t most)
{
	return (size_t)CLAMP((ssize_t)index + by, 0, (ssize_t)most);
}

/* The row under a click, or `count`. */
static size_t clicked(const struct list *list, const struct input *input)
{
	if (input->action != ACTION_CLICK ||
	    !area_holds(&list->area, input->press.x, input->press.y))
		return list->count;
	return MIN(list->top + (size_t)(input->press.y - list->area.y), list->count);
}

bool list_move(struct list *list, const struct input *input)
{
	ssize_t by = distance(list, input->action);

	if (clicked(list, input) < list->count) {
		list->selected = clicked(list, input);
		return true;
	}
	list->selected = shifted(list->selected, by, sub_or_zero(list->count, 1));
	if (by < -1 || by > 1)
		list->top = shifted(list->top, by, last_top(list));
	return by;
}

bool list_scroll(struct list *list, const struct input *input)
{
	ssize_t by = distance(list, input->action);

	list->selected = list->top = shifted(list->top, by, last_top(list));
	return by;
}

bool list_activates(const struct list *list, const struct input *input)
{
	return list->count &&
	       (input->action == ACTION_ENTER || clicked(list, input) == list->selected);
}

struct pen list_pen(const struct list *list, size_t index)
{
	bool shows = index >= list->top && index < list_end(list);

	return area_pen(list->area, shows ? (int)(index - list->top) : -1);
}

void list_draw_scrollbar(const struct list *list)
{
	if (!last_top(list))
		return;

	size_t length = MAX(page(list) * page(list) / list->count, 1);
	size_t first = list->top * (page(list) - length) / last_top(list);

	for (size_t row = first; row < first + length; row++) {
		struct pen pen = area_pen(list->area, (int)row);

		pen_right(&pen, list->area.width, STYLE_DIM, "│");
	}
}
