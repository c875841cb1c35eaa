// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/widgets/boxes.h"

#include <math.h>

#include "query/tree/change.h"
#include "ui/widgets/name.h"

enum {
	MIN_LABEL_WIDTH = 4 /* a name that is cut shorter says nothing */
};

enum kind {
	KIND_INLINED = SITE_GUEST + 1,
	KINDS
};

static const struct look {
	const char *name, *mark;
	enum style style;
} looks[KINDS] = {
	[SITE_NONE] = { "", "", STYLE_BOX_NEUTRAL },
	[SITE_USER] = { "user", "", STYLE_BOX_USER },
	[SITE_LIBRARY] = { "library", " [l]", STYLE_BOX_LIBRARY },
	[SITE_KERNEL] = { "kernel", " [k]", STYLE_BOX_KERNEL },
	[SITE_JIT] = { "JIT/script", " [j]", STYLE_BOX_JIT },
	[SITE_GUEST] = { "guest", " [g]", STYLE_BOX_GUEST },
	[KIND_INLINED] = { "inlined", " [i]", STYLE_BOX_INLINED },
};

static void add(struct boxes *boxes, const struct tree *tree, uint32_t node, int x, int width)
{
	uint32_t depth = tree->nodes.at[node].depth;

	vec_push(&boxes->all, (struct box){ node, depth, x, width });
	boxes->depths = MAX(boxes->depths, depth + 1);
}

/* Edges are rounded, not widths, so that errors never add up and a child stays in its parent. */
static void place_below(struct boxes *boxes, struct tree *tree, uint32_t top, int width)
{
	uint64_t whole = amount_active(tree->nodes.at[top].total[boxes->side]);
	double scale = whole ? width / (double)whole : 0;
	uint32_t top_depth = tree->nodes.at[top].depth;
	VEC(uint64_t) next = { 0 }; /* by depth below the top: the weight to the left */

	vec_push(&next, 0);
	tree_sort_children(tree, top, TREE_BY_NAME);
	for (uint32_t node = tree_next(tree, top, true); tree->nodes.at[node].depth > top_depth;) {
		next.count = tree->nodes.at[node].depth - top_depth;

		uint64_t from = next.at[next.count - 1];
		uint64_t to = next.at[next.count - 1] +=
			amount_active(tree->nodes.at[node].total[boxes->side]);
		int x = (int)lround((double)MIN(from, whole) * scale);
		int end = (int)lround((double)MIN(to, whole) * scale);
		bool shows = end > x && (double)(to - from) * scale >= 0.5;

		if (shows) {
			add(boxes, tree, node, x, end - x);
			vec_push(&next, from);
			tree_sort_children(tree, node, TREE_BY_NAME);
		}
		node = tree_next(tree, node, shows);
	}
	vec_free(&next);
}

void boxes_place(struct boxes *boxes, struct tree *tree, uint32_t zoom, int width)
{
	boxes->depths = tree->nodes.at[zoom].depth + 1;
	boxes->all.count = 0;
	vec_extend(&boxes->all, boxes->depths);
	for (uint32_t depth = boxes->depths, node = zoom; depth--;
	     node = tree->nodes.at[node].parent)
		boxes->all.at[depth] = (struct box){ node, depth, 0, width };
	place_below(boxes, tree, zoom, width);
}

const struct box *boxes_nearest(const struct boxes *boxes, const struct tree *tree, uint32_t node)
{
	while (tree->nodes.at[node].depth >= boxes->depths)
		node = tree->nodes.at[node].parent;
	for (; node; node = tree->nodes.at[node].parent)
		vec_for_each(box, &boxes->all)
			if (box->node == node)
				return box;
	return boxes->all.at;
}

const struct box *boxes_at(const struct boxes *boxes, uint32_t depth, int x)
{
	vec_for_each(box, &boxes->all)
		if (box->depth == depth && x >= box->x && x < box->x + box->width)
			return box;
	return NULL;
}

const struct box *boxes_beside(const struct boxes *boxes, const struct box *box, int direction)
{
	for (ssize_t i = box - boxes->all.at + direction; i >= 0 && i < (ssize_t)boxes->all.count;
	     i += direction)
		if (boxes->all.at[i].depth == box->depth)
			return &boxes->all.at[i];
	return NULL;
}

const struct box *boxes_widest_child(const struct boxes *boxes, const struct box *box)
{
	const struct box *widest = NULL, *end = boxes->all.at + boxes->all.count;

	for (const struct box *below = box + 1; below < end && below->depth > box->depth; below++)
		if (below->depth == box->depth + 1 && (!widest || below->width > widest->width))
			widest = below;
	return widest;
}

static const struct look *look_of(const struct tree *tree, uint32_t node)
{
	return &looks[tree->nodes.at[node].inlined ? KIND_INLINED
						   : tree_label_of(tree, node)->site.kind];
}

const char *boxes_kind(const struct tree *tree, uint32_t node)
{
	return look_of(tree, node)->name;
}

/* From -3 to 3: how much a frame has shrunk or grown. 0 is within sampling noise. */
static int degree_of_change(const struct tree *tree, const struct tree_node *node)
{
	struct change change = change_of(tree, node->total);

	if (!change.is_real)
		return 0;

	double part = fabs(change.after - change.before) / MAX(change.after, change.before);

	return (change.after > change.before ? 1 : -1) * (1 + (part > 0.25) + (part > 0.5));
}

void boxes_draw(const struct stacks *stacks, uint32_t node, struct pen pen, bool muted)
{
	const struct tree *tree = stacks->tree;
	const struct tree_label *label = tree_label_of(tree, node);
	const struct look *look = look_of(tree, node);
	int change = tree->has_baseline ? degree_of_change(tree, &tree->nodes.at[node]) : 0;
	enum style style = muted || tree->has_baseline ? STYLE_BOX_NEUTRAL : look->style;
	const char *edge = "▏";

	style += site_hash(label->name) % THEME_SHADES;
	if (change) {
		style = (change > 0 ? STYLE_BOX_MORE : STYLE_BOX_LESS) + abs(change) - 1;
		edge = change > 0 ? "+" : "-";
	}
	if (stacks_match(stacks, node)) {
		style = STYLE_BOX_MATCH;
		edge = "*";
	}
	pen_text(&pen, style, edge);

	struct pen background = pen;

	/* Without colours, dots show how far it reaches. */
	pen_repeat(&background, pen_room(&pen), style, pen.theme->colours ? " " : "·");
	if (pen_room(&pen) >= MIN((int)strlen(label->name), MIN_LABEL_WIDTH))
		name_draw(&pen, style, label->name, 0);
	if (pen_room(&pen) >= (int)strlen(look->mark))
		pen_text(&pen, style, look->mark);
}

void boxes_draw_legend(const struct stacks *stacks, struct pen *pen)
{
	const struct tree *tree = stacks->tree;
	bool present[KINDS] = { 0 };
	size_t width = 0;

	if (tree->has_baseline) {
		pen_text(pen, STYLE_BOX_MORE + 1, " + more ");
		pen_text(pen, STYLE_BOX_LESS + 1, " - less ");
		pen_text(pen, STYLE_BOX_NEUTRAL, " within noise ");
		return;
	}
	vec_for_each(label, &tree->labels)
		present[label->site.inlined ? KIND_INLINED : label->site.kind] = true;
	for (int kind = SITE_USER; kind < KINDS; kind++)
		width +=
			present[kind] ? strlen(looks[kind].name) + strlen(looks[kind].mark) + 2 : 0;

	bool marks = (int)width <= pen_room(pen) || !pen->theme->colours;

	for (int kind = SITE_USER; kind < KINDS; kind++)
		if (present[kind] && pen_room(pen) >= (int)(strlen(looks[kind].name) + 2 +
							    (marks ? strlen(looks[kind].mark) : 0)))
			pen_printf(pen, looks[kind].style, " %s%s ", looks[kind].name,
				   marks ? looks[kind].mark : "");
}
