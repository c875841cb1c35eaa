// SPDX-License-Identifier: GPL-2.0-or-later
/* The Flame view. The root is at the top, so that it stays put while stacks come and go. */
#include "ui/widgets/boxes.h"
#include "ui/widgets/list.h"
#include "ui/widgets/name.h"
#include "ui/frame/view.h"

struct flame {
	struct stacks stacks;
	struct boxes boxes;
	struct list rows; /* one for each depth */
	int width;
	VEC(uint64_t) zooms;	 /* node ids; the last is in force */
	uint64_t selected_id;	 /* 0 until the user moves */
	bool is_scrolled;	 /* to a newly revealed frame */
	uint32_t zoom, selected; /* nodes of this tree */
	uint64_t matched;	 /* weight */
};

static const struct box *selected_box(const struct flame *flame)
{
	return boxes_nearest(&flame->boxes, flame->stacks.tree, flame->selected);
}

static void place(struct flame *flame)
{
	const struct tree *tree = flame->stacks.tree;

	flame->zoom =
		flame->zooms.count ? tree_find(tree, flame->zooms.at[flame->zooms.count - 1]) : 0;
	boxes_place(&flame->boxes, flame->stacks.tree, flame->zoom, flame->width);
}

static void point(const struct flame *flame, struct ui_state *ui)
{
	const struct tree_label *label = tree_label_of(flame->stacks.tree, flame->selected);
	bool is_code = label->role == LABEL_CODE;

	ui_state_point(ui, is_code ? label->site.function : NULL,
		       is_code ? label->site.module : NULL);
	ui->cursor.picked = is_code && flame->selected_id;
}

static void select_node(struct flame *flame, uint32_t node)
{
	flame->selected = node;
	flame->selected_id = flame->stacks.tree->nodes.at[node].id ?: 1;
}

static void zoom_to(struct flame *flame, uint32_t node)
{
	if (!node)
		flame->zooms.count = 0;
	else if (node != flame->zoom)
		vec_push(&flame->zooms, flame->stacks.tree->nodes.at[node].id);
	place(flame);
}

/* Selects any node, and zooms no further than it takes to give it a box. */
static void reveal(struct flame *flame, uint32_t node)
{
	const struct tree *tree = flame->stacks.tree;
	uint64_t weight = amount_active(tree->nodes.at[node].total[flame->boxes.side]);
	uint32_t zoom = node;

	select_node(flame, node);
	flame->is_scrolled = false;
	if (!flame->width || selected_box(flame)->node == node)
		return;
	while (zoom &&
	       amount_active(
		       tree->nodes.at[tree->nodes.at[zoom].parent].total[flame->boxes.side]) <=
		       mul_div(weight, (uint64_t)flame->width, 1))
		zoom = tree->nodes.at[zoom].parent;
	flame->zooms.count = flame->zoom = 0;
	zoom_to(flame, zoom);
}

static bool update(void *state, struct ui_state *ui)
{
	struct flame *flame = state;

	if (!stacks_update(&flame->stacks, ui, TREE_PROCESS_ROOTS))
		return false;

	const struct tree *tree = flame->stacks.tree;

	if (!tree->has_baseline)
		flame->boxes.side = SIDE_NOW;
	flame->matched =
		flame->stacks.matches ? tree_matched_weight(tree, flame->stacks.matches) : 0;
	flame->selected = tree_find(tree, flame->selected_id);
	place(flame);

	uint32_t sought = stacks_seek(&flame->stacks, flame->selected);

	if (sought)
		reveal(flame, sought);
	point(flame, ui);
	return true;
}

static void enter(void *state, struct ui_state *ui)
{
	struct flame *flame = state;

	flame->stacks.sought = ui_state_picked(ui);
}

static double percent_of_all(const struct tree *tree, uint64_t weight, enum side side)
{
	return cell_percent(weight, amount_active(tree->nodes.at[0].total[side])).number;
}

static void draw_details(const struct flame *flame, uint32_t index, struct pen pen)
{
	const struct tree *tree = flame->stacks.tree;
	const struct tree_node *node = &tree->nodes.at[index];
	const struct tree_label *label = tree_label_of(tree, index);
	uint64_t total = amount_active(node->total[SIDE_NOW]),
		 before = amount_active(node->total[SIDE_BASELINE]);

	pen_printf(&pen, STYLE_BOLD, " %.1f%%", percent_of_all(tree, total, SIDE_NOW));
	pen_printf(&pen, STYLE_PLAIN, " %s", unit_text(tree->type->unit, total).text);
	if (tree->has_baseline)
		pen_printf(&pen, STYLE_PLAIN, ", was %.1f%% %s",
			   percent_of_all(tree, before, SIDE_BASELINE),
			   unit_text(tree->type->unit, before).text);
	else
		pen_printf(&pen, STYLE_PLAIN, ", self %.1f%%",
			   percent_of_all(tree, amount_active(node->self[SIDE_NOW]), SIDE_NOW));
	pen_skip(&pen, 2);
	name_draw(&pen, STYLE_BOLD, label->name, 0);
	if (label->role == LABEL_CODE)
		pen_printf(&pen, STYLE_DIM, "  %s, %s", label->site.module_name,
			   boxes_kind(tree, index));
}

static void draw_status(const struct flame *flame, struct pen pen)
{
	const struct tree *tree = flame->stacks.tree;
	size_t below = flame->rows.count - list_end(&flame->rows);

	pen_skip(&pen, 1);
	if (flame->stacks.matches) {
		pen_printf(&pen, STYLE_BOX_MATCH, " * matched %.1f%% ",
			   percent_of_all(tree, flame->matched, SIDE_NOW));
		pen_skip(&pen, 2);
	}
	pen_text(&pen, STYLE_DIM, stacks_direction(&flame->stacks));
	if (tree->idle_threads)
		pen_text(&pen, STYLE_DIM, ", without idle threads");
	if (flame->zoom)
		pen_text(&pen, STYLE_ACCENT, ", zoomed");
	if (flame->boxes.side == SIDE_BASELINE)
		pen_text(&pen, STYLE_ACCENT, ", sized by the baseline");
	if (flame->rows.top)
		pen_printf(&pen, STYLE_ACCENT, ", %zu ↑", flame->rows.top);
	if (below)
		pen_printf(&pen, STYLE_ACCENT, ", %zu ↓", below);
	pen_skip(&pen, 2);
	boxes_draw_legend(&flame->stacks, &pen);
}

static void draw_boxes(struct flame *flame, const struct box *selected)
{
	uint32_t zoom_depth = flame->stacks.tree->nodes.at[flame->zoom].depth;

	vec_for_each(box, &flame->boxes.all) {
		struct pen row = list_pen(&flame->rows, box->depth);

		pen_skip(&row, 1 + box->x);

		struct pen pen = pen_take(&row, box->width);

		pen.selected = box == selected;
		if (pen_room(&pen))
			boxes_draw(&flame->stacks, box->node, pen, box->depth < zoom_depth);
	}
	list_draw_scrollbar(&flame->rows);
}

/* Until the user moves, the trunk is scrolled away and the selection is at its end. */
static void scroll(struct flame *flame, struct ui_state *ui, struct area area)
{
	const struct tree *tree = flame->stacks.tree;
	bool fits = flame->boxes.depths <= (uint32_t)area.height;
	uint32_t trunk_end = fits ? 0 : stacks_trunk_end(&flame->stacks, area.height);

	if (!flame->selected_id) {
		flame->selected = trunk_end;
		point(flame, ui);
	}
	flame->rows.selected = selected_box(flame)->depth;
	if (!flame->selected_id || !flame->is_scrolled)
		flame->rows.top =
			sub_or_zero(MIN(tree->nodes.at[trunk_end].depth, flame->rows.selected), 1);
	flame->is_scrolled = true;
	/* A few callees stay in sight under the selection. */
	flame->rows.top =
		MAX(flame->rows.top, sub_or_zero(flame->rows.selected + 4, (size_t)area.height));
	list_place(&flame->rows, flame->boxes.depths, area);
}

static void draw(void *state, struct ui_state *ui, struct area area)
{
	struct flame *flame = state;
	const struct tree *tree = flame->stacks.tree;

	if (!tree)
		return;
	if (flame->width != MAX(area.width - 2, 1)) {
		bool was_unknown = !flame->width;

		flame->width = MAX(area.width - 2, 1);
		place(flame);
		if (was_unknown && flame->selected)
			reveal(flame, flame->selected);
	}
	if (!tree->nodes.at[0].child) {
		area_explain(area, tree->empty ?: "");
		return;
	}
	if (tree->idle_threads && !amount_active(tree->nodes.at[0].total[flame->boxes.side])) {
		area_explain(area,
			     "Only idle threads waited. Functions and Tree list their waits.");
		return;
	}

	struct area foot = area_take_bottom(&area, area.height > 4 ? 2 : 0);

	scroll(flame, ui, area);

	const struct box *selected = selected_box(flame);

	draw_boxes(flame, selected);
	draw_details(flame, selected->node, area_pen(foot, 0));
	draw_status(flame, area_pen(foot, 1));
}

/* Up through callers, or down through the widest callees, as far as there are any. */
static const struct box *go_to_depth(const struct flame *flame, const struct box *box, size_t depth)
{
	if (depth < box->depth)
		return boxes_at(&flame->boxes, (uint32_t)depth, box->x) ?: box;
	while (box->depth < depth && boxes_widest_child(&flame->boxes, box))
		box = boxes_widest_child(&flame->boxes, box);
	return box;
}

/* The matches in turn, heaviest first. */
static void next_match(struct flame *flame, struct ui_state *ui)
{
	const struct tree *tree = flame->stacks.tree;
	uint32_t current = flame->selected, first = 0, next = 0;
	uint64_t limit = amount_active(tree->nodes.at[current].total[SIDE_NOW]), first_weight = 0,
		 next_weight = 0;

	for (uint32_t node = 1; node < tree->nodes.count; node++) {
		uint64_t weight = amount_active(tree->nodes.at[node].total[SIDE_NOW]);

		if (!stacks_match(&flame->stacks, node))
			continue;
		if (weight > first_weight) {
			first_weight = weight;
			first = node;
		}
		if ((weight < limit || (weight == limit && node > current)) &&
		    weight > next_weight) {
			next_weight = weight;
			next = node;
		}
	}
	if (first)
		reveal(flame, next && stacks_match(&flame->stacks, current) ? next : first);
	else
		ui_state_say(ui, STYLE_PLAIN, "No frame matches. Search with /.");
}

static void click(struct flame *flame, const struct press *press)
{
	const struct area *area = &flame->rows.area;

	if (!area_holds(area, press->x, press->y))
		return;

	const struct box *box =
		boxes_at(&flame->boxes, (uint32_t)flame->rows.top + (uint32_t)(press->y - area->y),
			 press->x - area->x - 1);

	if (box && box->node == flame->selected)
		zoom_to(flame, box->node);
	else if (box)
		select_node(flame, box->node);
}

static bool move(struct flame *flame, const struct input *input)
{
	const struct box *box = selected_box(flame);

	flame->rows.selected = box->depth;
	flame->rows.count = flame->boxes.depths;
	if (input->action == ACTION_LEFT || input->action == ACTION_RIGHT)
		box = boxes_beside(&flame->boxes, box, input->action == ACTION_LEFT ? -1 : 1)
			      ?: box;
	else if (list_move(&flame->rows, input))
		box = go_to_depth(flame, box, flame->rows.selected);
	else
		return false;
	select_node(flame, box->node);
	return true;
}

static bool act_on_graph(struct flame *flame, struct ui_state *ui, const struct input *input)
{
	switch (input->action) {
	case ACTION_ENTER:
		select_node(flame, selected_box(flame)->node);
		zoom_to(flame, flame->selected);
		flame->rows.top = sub_or_zero(selected_box(flame)->depth, 2);
		return true;
	case ACTION_BACK:
		if (!flame->zooms.count)
			return false;
		flame->zooms.count--;
		place(flame);
		return true;
	case ACTION_SWAP:
		if (flame->stacks.tree->has_baseline)
			flame->boxes.side =
				flame->boxes.side == SIDE_NOW ? SIDE_BASELINE : SIDE_NOW;
		place(flame);
		return true;
	case ACTION_NEXT:
		next_match(flame, ui);
		return true;
	case ACTION_CLICK:
		click(flame, &input->press);
		return true;
	default:
		return move(flame, input);
	}
}

static bool act(void *state, struct ui_state *ui, const struct input *input)
{
	struct flame *flame = state;

	if (stacks_act(&flame->stacks, ui, input)) {
		flame->zooms.count = 0;
		flame->selected_id = 0;
		return true;
	}
	if (!flame->stacks.tree || !act_on_graph(flame, ui, input))
		return false;
	point(flame, ui);
	return true;
}

static const char *shape(const void *state, struct query *query)
{
	const struct flame *flame = state;

	return stacks_shape(&flame->stacks, query);
}

static void deinit(void *state)
{
	struct flame *flame = state;

	stacks_deinit(&flame->stacks);
	vec_free(&flame->boxes.all);
	vec_free(&flame->zooms);
}

const struct ui_view flame_view = {
	TAB_VIEW("Flame", SCOPE_FLAME, struct flame),
	.about =
		"Each box is a function, as wide as its share of the time, with what it calls under "
		"it. Boxes are in order of name, not of time. Against a baseline, + and red mean more "
		"time, and - and blue mean less.",
};
