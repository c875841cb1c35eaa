// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/columns.h"

static void columns_add_one(struct layout *layout, enum figure figure, unsigned index,
			    struct sheet_column column)
{
	unsigned only = layout->tree->extras.only_columns;

	if (only && !column_shows(&column, only))
		return;
	sheet_add_column(layout->sheet, column);
	vec_push(&layout->figures, (struct figure_use){ figure, index });
}

static void columns_human(struct layout *layout, enum figure figure, unsigned index,
			  const char *key, const char *title, enum cell_type type, unsigned flags,
			  unsigned spare)
{
	flags |= flags & COLUMN_ANYWHERE ? 0 : COLUMN_HUMAN;
	columns_add_one(layout, figure, index,
			(struct sheet_column){ key, title, type, flags, spare });
}

static void columns_data(struct layout *layout, enum figure figure, unsigned index, const char *key,
			 enum cell_type type)
{
	columns_add_one(layout, figure, index,
			(struct sheet_column){ .key = key, .type = type, .flags = COLUMN_DATA });
}

static bool columns_list_events(const struct layout *layout)
{
	return keys_have(&layout->tree->by, KEY_EVENT);
}

bool columns_weigh_time(const struct layout *layout)
{
	return layout->tree->type->unit == UNIT_NANOSECONDS && !columns_list_events(layout);
}

bool columns_show_time(const struct layout *layout)
{
	return columns_weigh_time(layout) ||
	       (layout->tree->cycle_time > 0 && !columns_list_events(layout));
}

/* Of the weights as they are. Those of several events share no unit. */
static enum cell_type columns_weight_type(const struct layout *layout)
{
	return columns_list_events(layout) ? CELL_COUNT : cell_type_of(layout->tree->type->unit);
}

static bool columns_show_waits(const struct layout *layout)
{
	return layout->tree->type->ranking == RANK_BY_WAITER && !layout->is_outline &&
	       !layout->tree->has_baseline && !keys_have(&layout->tree->by, KEY_WAIT);
}

bool columns_show_calls(const struct layout *layout)
{
	return !layout->is_outline && keys_have_frames(&layout->tree->by);
}

static bool columns_have_module(const struct layout *layout)
{
	return keys_have(&layout->tree->by, KEY_FUNCTION) &&
	       !keys_have(&layout->tree->by, KEY_MODULE);
}

/* The key of the rows' names: the most exact one of a frame, or else the last. */
static enum key columns_name_key(const struct keys *by)
{
	static const enum key exact[] = { KEY_FUNCTION, KEY_LINE, KEY_FILE, KEY_MODULE };

	for (size_t i = 0; i < ARRAY_SIZE(exact); i++)
		if (keys_have(by, exact[i]))
			return exact[i];
	return by->at[by->count - 1];
}

static enum cell_type columns_key_type(enum key key)
{
	return key == KEY_CPU || key == KEY_VCPU ? CELL_ID : CELL_TEXT;
}

/* In text a name goes last, where its length moves no other column. */
static void columns_add_names(struct layout *layout)
{
	const struct keys *by = &layout->tree->by;
	enum key name = columns_name_key(by);

	if (columns_have_module(layout))
		columns_human(layout, FIGURE_MODULE, 0, "module", "Module", CELL_TEXT, COLUMN_TEXT,
			      0);
	for (size_t i = 0; i < by->count && !layout->is_outline; i++)
		if (by->at[i] != name)
			columns_human(layout, FIGURE_KEY, by->at[i], key_name(by->at[i]),
				      key_title(by->at[i]), columns_key_type(by->at[i]), 0, 0);
	columns_human(layout, layout->is_outline ? FIGURE_NAME : FIGURE_KEY, name, key_name(name),
		      key_title(name), CELL_TEXT, COLUMN_NAME, 0);
	if (columns_have_module(layout))
		columns_human(layout, FIGURE_MODULE, 0, "module", "Module", CELL_TEXT,
			      COLUMN_SCREEN, 1);
}

static const char *columns_ratio_name(struct layout *layout, unsigned index, const char *ipc,
				      const char *suffix)
{
	struct group_ratio ratio = layout->ratios.at[index];

	return ratio.is_ipc
		       ? ipc
		       : sheet_printf(layout->sheet, "%s%s",
				      ratios_event_name(layout->tree, ratio.numerator), suffix);
}

static const char *columns_count_key(const struct layout *layout)
{
	return layout->tree->type->ranking == RANK_BY_WAITER ? "waits" : "calls";
}

static void columns_add_latency(struct layout *layout)
{
	columns_human(layout, FIGURE_COUNT, 0, columns_count_key(layout),
		      layout->tree->type->ranking == RANK_BY_WAITER ? "Waits" : "Calls", CELL_COUNT,
		      0, 4);
	columns_human(layout, FIGURE_MEDIAN, 0, "p50_ns", "Median", CELL_DURATION, 0, 6);
	columns_human(layout, FIGURE_P99, 0, "p99_ns", "p99", CELL_DURATION, 0, 5);
	columns_human(layout, FIGURE_LONGEST, 0, "max_ns", "Longest", CELL_DURATION, 0, 3);
}

static void columns_add_shares(struct layout *layout)
{
	const struct tree *tree = layout->tree;
	enum cell_type amount =
		columns_show_time(layout) ? CELL_DURATION : columns_weight_type(layout);
	static const char *const words[2][3] = { { "Self", "self_percent", "self_amount" },
						 { "Total", "total_percent", "total_amount" } };
	unsigned first = layout->is_outline ? TOTAL : SELF, count = 1 + keys_have_frames(&tree->by);

	for (unsigned i = 0, which = first; i < count; i++, which = !which) {
		unsigned bar = i ? 0 : COLUMN_BAR;

		columns_human(layout, FIGURE_SHARE, which, words[which][1], words[which][0],
			      CELL_PERCENT, COLUMN_SHARE | bar, 0);
		columns_human(layout, FIGURE_AMOUNT, which, words[which][2], words[which][0],
			      amount, COLUMN_AMOUNT | COLUMN_SCREEN, 0);
	}
	columns_human(layout, FIGURE_AMOUNT, first, "amount",
		      amount == CELL_DURATION ? "Time"
		      : amount == CELL_SIZE   ? "Bytes"
					      : "Count",
		      amount, amount == CELL_SIZE ? COLUMN_SHARE : COLUMN_TEXT, 0);
	if (layout->is_outline)
		return;
	if (!columns_show_waits(layout) && !tree->has_latency && !tree->type->is_level)
		columns_human(layout, FIGURE_SAMPLES, SELF, "samples", "Samples", CELL_COUNT,
			      COLUMN_TEXT, 0);
	for (unsigned i = 0; i < layout->ratios.count; i++)
		columns_human(layout, FIGURE_RATIO, i, columns_ratio_name(layout, i, "ipc", "_pki"),
			      columns_ratio_name(layout, i, "IPC", "/ki"), CELL_NUMBER, 0,
			      i ? 1 + i : 0);
	for (unsigned i = 0; i < tree->member_names.count; i++) {
		const char *name = tree->member_names.at[i];
		unsigned spare = 2 + (unsigned)layout->ratios.count + i;

		columns_human(layout, FIGURE_MEMBER_SHARE, i, name, name, CELL_PERCENT,
			      COLUMN_SHARE, spare);
		columns_human(layout, FIGURE_MEMBER, i, name, name, CELL_COUNT,
			      COLUMN_AMOUNT | COLUMN_SCREEN, spare);
	}
	if (columns_show_waits(layout))
		columns_human(layout, FIGURE_MAIN_WAIT, 0, "wait", tree->is_wall ? "State" : "Wait",
			      CELL_TEXT, 0, 2);
	if (tree->has_latency)
		columns_add_latency(layout);
	if (tree->extras.trends)
		columns_human(layout, FIGURE_TREND, 0, "trend", "Trend", CELL_TREND, 0, 20);
}

static enum cell_type columns_change_type(const struct layout *layout)
{
	if (columns_weight_type(layout) == CELL_SIZE)
		return CELL_SIZE_CHANGE;
	return columns_weigh_time(layout) ? CELL_DURATION_CHANGE : CELL_NUMBER;
}

static void columns_add_changes(struct layout *layout)
{
	enum cell_type amount = columns_weight_type(layout);

	columns_human(layout, FIGURE_CHANGE, 0, "change", "Change", columns_change_type(layout), 0,
		      0);
	columns_human(layout, FIGURE_CHANGE_PERCENT, 0, "change_percent", "By", CELL_CHANGE, 0, 2);
	columns_human(layout, FIGURE_SIDE_WEIGHT, SIDE_BASELINE, "old_weight", "Old", amount, 0, 4);
	columns_human(layout, FIGURE_SIDE_WEIGHT, SIDE_NOW, "new_weight", "New", amount, 0, 3);
	columns_human(layout, FIGURE_SIDE_SHARE, SIDE_NOW, "new_percent", "Share", CELL_PERCENT, 0,
		      5);
	columns_human(layout, FIGURE_CHANGE_POINTS, 0, "change_points", "Shift", CELL_CHANGE, 0, 1);
	if (columns_show_calls(layout))
		columns_human(layout, FIGURE_CALLS_PERCENT, 0, "total_change_percent", "Total",
			      CELL_CHANGE, 0, 2);
	columns_human(layout, FIGURE_VERDICT, 0, "verdict", "Verdict", CELL_TEXT, 0, 0);
}

static void columns_add_change_data(struct layout *layout)
{
	columns_data(layout, FIGURE_SIDE_SAMPLES, SIDE_BASELINE, "old_samples", CELL_COUNT);
	columns_data(layout, FIGURE_SIDE_SAMPLES, SIDE_NOW, "new_samples", CELL_COUNT);
	columns_data(layout, FIGURE_SIDE_SHARE, SIDE_BASELINE, "old_percent", CELL_PERCENT);
	columns_data(layout, FIGURE_SIDE_SHARE, SIDE_NOW, "new_percent", CELL_PERCENT);
	columns_data(layout, FIGURE_CHANGE_POINTS, 0, "change_points", CELL_CHANGE);
	columns_data(layout, FIGURE_SIDE_WEIGHT, SIDE_BASELINE, "old_weight", CELL_COUNT);
	columns_data(layout, FIGURE_SIDE_WEIGHT, SIDE_NOW, "new_weight", CELL_COUNT);
	columns_data(layout, FIGURE_CHANGE, 0, "change_weight", CELL_DURATION_CHANGE);
	columns_data(layout, FIGURE_CHANGE_PERCENT, 0, "change_percent", CELL_CHANGE);
	columns_data(layout, FIGURE_VERDICT, 0, "verdict", CELL_TEXT);
	if (columns_show_calls(layout))
		columns_data(layout, FIGURE_CALLS_PERCENT, 0, "total_change_percent", CELL_CHANGE);
}

static void columns_add_share_data(struct layout *layout)
{
	const struct tree *tree = layout->tree;

	columns_data(layout, FIGURE_SAMPLES, SELF, "self_samples", CELL_COUNT);
	columns_data(layout, FIGURE_SAMPLES, TOTAL, "total_samples", CELL_COUNT);
	columns_data(layout, FIGURE_WEIGHT_SHARE, SELF, "self_percent", CELL_PERCENT);
	columns_data(layout, FIGURE_WEIGHT_SHARE, TOTAL, "total_percent", CELL_PERCENT);
	columns_data(layout, FIGURE_WEIGHT, SELF, "self_weight", CELL_COUNT);
	columns_data(layout, FIGURE_WEIGHT, TOTAL, "total_weight", CELL_COUNT);
	for (unsigned i = 0; i < tree->member_names.count; i++)
		columns_data(layout, FIGURE_MEMBER, i, tree->member_names.at[i], CELL_COUNT);
	if (!columns_show_waits(layout))
		return;
	for (enum wait_kind wait = WAIT_UNKNOWN; wait <= WAIT_CPU; wait++)
		columns_data(layout, FIGURE_WAIT, wait,
			     sheet_printf(layout->sheet, "%s_ns", key_wait_name(wait)), CELL_COUNT);
	columns_data(layout, FIGURE_IDLE, 0, "idle_ns", CELL_COUNT);
}

static void columns_late_data(struct layout *layout, enum figure figure, unsigned index,
			      const char *key, enum cell_type type)
{
	columns_add_one(layout, figure, index,
			(struct sheet_column){ .key = key,
					       .type = type,
					       .flags = COLUMN_DATA | COLUMN_AFTER_DEPTH });
}

/* Scripts count columns, so those that version 1.0 lacks come after all the others. */
static void columns_add_late_data(struct layout *layout)
{
	for (enum wait_kind wait = WAIT_CPU + 1; columns_show_waits(layout) && wait < WAIT_COUNT;
	     wait++)
		columns_late_data(layout, FIGURE_WAIT, wait,
				  sheet_printf(layout->sheet, "%s_ns", key_wait_name(wait)),
				  CELL_COUNT);
	for (unsigned i = 0; i < layout->ratios.count; i++)
		columns_late_data(layout, FIGURE_RATIO, i,
				  columns_ratio_name(layout, i, "ipc", "_pki"), CELL_NUMBER);
	if (layout->tree->type->ranking == RANK_BY_WAITER) {
		columns_late_data(layout, FIGURE_SHARE, SELF, "active_self_percent", CELL_PERCENT);
		columns_late_data(layout, FIGURE_SHARE, TOTAL, "active_total_percent",
				  CELL_PERCENT);
	}
	if (layout->tree->is_wall && columns_show_waits(layout))
		columns_late_data(layout, FIGURE_WAIT, WAIT_NONE, "running_ns", CELL_COUNT);
	if (!layout->tree->has_latency || layout->is_outline)
		return;
	columns_late_data(layout, FIGURE_COUNT, 0, columns_count_key(layout), CELL_COUNT);
	columns_late_data(layout, FIGURE_MEDIAN, 0, "p50_ns", CELL_COUNT);
	columns_late_data(layout, FIGURE_P99, 0, "p99_ns", CELL_COUNT);
	columns_late_data(layout, FIGURE_LONGEST, 0, "max_ns", CELL_COUNT);
}

void columns_add(struct layout *layout)
{
	const struct tree *tree = layout->tree;

	(tree->has_baseline ? columns_add_changes : columns_add_shares)(layout);
	columns_add_names(layout);
	for (size_t i = 0; i < tree->by.count; i++)
		columns_data(layout, FIGURE_KEY, tree->by.at[i], key_name(tree->by.at[i]),
			     columns_key_type(tree->by.at[i]));
	(tree->has_baseline ? columns_add_change_data : columns_add_share_data)(layout);
	if (columns_have_module(layout))
		columns_data(layout, FIGURE_MODULE, 0, "module", CELL_TEXT);
	if (!tree->has_baseline)
		columns_add_late_data(layout);
}
