// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/layout.h"

#include "query/tree/grow.h"

enum figure {
	/* These take an index: a key, a member, a ratio or a kind of wait. */
	FIGURE_KEY,
	FIGURE_MEMBER_SHARE,
	FIGURE_MEMBER,
	FIGURE_RATIO,
	FIGURE_WAIT,
	/* These come in pairs: self, then total. */
	FIGURE_SAMPLES,
	FIGURE_SHARE, /* without idle threads */
	FIGURE_WEIGHT_SHARE,
	FIGURE_AMOUNT,
	FIGURE_WEIGHT,
	/* The rest take none. */
	FIGURE_NAME,
	FIGURE_MODULE,
	FIGURE_TREND,
	FIGURE_MAIN_WAIT,
	FIGURE_IDLE,
	/* Of a comparison. The first three take a side. */
	FIGURE_SIDE_SAMPLES,
	FIGURE_SIDE_SHARE,
	FIGURE_SIDE_WEIGHT,
	FIGURE_CHANGE,
	FIGURE_CHANGE_PERCENT,
	FIGURE_CHANGE_POINTS,
	FIGURE_CALLS_PERCENT,
	FIGURE_VERDICT,
};

enum {
	SELF,
	TOTAL
};

struct figure_use {
	enum figure figure;
	unsigned index;
};

struct entry {
	const struct tree_label *label;
	const struct amount *amounts[2]; /* SELF and TOTAL, each by side */
	struct change change, calls;
};

static void layout_add(struct layout *layout, enum figure figure, unsigned index,
		       struct sheet_column column)
{
	unsigned only = layout->tree->extras.only_columns;

	if (only && !column_shows(&column, only))
		return;
	sheet_add_column(layout->sheet, column);
	vec_push(&layout->figures, (struct figure_use){ figure, index });
}

static void layout_human(struct layout *layout, enum figure figure, unsigned index, const char *key,
			 const char *title, enum cell_type type, unsigned flags, unsigned spare)
{
	flags |= flags & COLUMN_ANYWHERE ? 0 : COLUMN_HUMAN;
	layout_add(layout, figure, index, (struct sheet_column){ key, title, type, flags, spare });
}

static void layout_data(struct layout *layout, enum figure figure, unsigned index, const char *key,
			enum cell_type type)
{
	layout_add(layout, figure, index,
		   (struct sheet_column){ .key = key, .type = type, .flags = COLUMN_DATA });
}

static bool layout_lists_events(const struct layout *layout)
{
	return keys_have(&layout->tree->by, KEY_EVENT);
}

static bool layout_weighs_time(const struct layout *layout)
{
	return layout->tree->type->unit == UNIT_NANOSECONDS && !layout_lists_events(layout);
}

static bool layout_shows_time(const struct layout *layout)
{
	return layout_weighs_time(layout) ||
	       (layout->tree->cycle_time > 0 && !layout_lists_events(layout));
}

static bool layout_shows_waits(const struct layout *layout)
{
	return layout->tree->type->ranking == RANK_BY_WAITER && !layout->is_outline &&
	       !layout->tree->has_baseline && !keys_have(&layout->tree->by, KEY_WAIT);
}

static bool layout_shows_calls(const struct layout *layout)
{
	return !layout->is_outline && keys_have_frames(&layout->tree->by);
}

static bool layout_adds_module(const struct layout *layout)
{
	return keys_have(&layout->tree->by, KEY_FUNCTION) &&
	       !keys_have(&layout->tree->by, KEY_MODULE);
}

/* The key of the rows' names: the most exact one of a frame, or else the last. */
static enum key layout_name_key(const struct keys *by)
{
	static const enum key exact[] = { KEY_FUNCTION, KEY_LINE, KEY_FILE, KEY_MODULE };

	for (size_t i = 0; i < ARRAY_SIZE(exact); i++)
		if (keys_have(by, exact[i]))
			return exact[i];
	return by->at[by->count - 1];
}

static enum cell_type layout_key_type(enum key key)
{
	return key == KEY_CPU || key == KEY_VCPU ? CELL_ID : CELL_TEXT;
}

/* In text a name goes last, where its length moves no other column. */
static void layout_add_names(struct layout *layout)
{
	const struct keys *by = &layout->tree->by;
	enum key name = layout_name_key(by);

	if (layout_adds_module(layout))
		layout_human(layout, FIGURE_MODULE, 0, "module", "Module", CELL_TEXT, COLUMN_TEXT,
			     0);
	for (size_t i = 0; i < by->count && !layout->is_outline; i++)
		if (by->at[i] != name)
			layout_human(layout, FIGURE_KEY, by->at[i], key_name(by->at[i]),
				     key_title(by->at[i]), layout_key_type(by->at[i]), 0, 0);
	layout_human(layout, layout->is_outline ? FIGURE_NAME : FIGURE_KEY, name, key_name(name),
		     key_title(name), CELL_TEXT, COLUMN_NAME, 0);
	if (layout_adds_module(layout))
		layout_human(layout, FIGURE_MODULE, 0, "module", "Module", CELL_TEXT, COLUMN_SCREEN,
			     1);
}

static const char *layout_ratio_name(struct layout *layout, unsigned index, const char *ipc,
				     const char *suffix)
{
	struct group_ratio ratio = layout->ratios.at[index];

	return ratio.is_ipc
		       ? ipc
		       : sheet_printf(layout->sheet, "%s%s",
				      ratios_event_name(layout->tree, ratio.numerator), suffix);
}

static void layout_add_shares(struct layout *layout)
{
	const struct tree *tree = layout->tree;
	enum cell_type amount = layout_shows_time(layout) ? CELL_DURATION : CELL_COUNT;
	static const char *const words[2][3] = { { "Self", "self_percent", "self_amount" },
						 { "Total", "total_percent", "total_amount" } };
	unsigned first = layout->is_outline ? TOTAL : SELF, count = 1 + keys_have_frames(&tree->by);

	for (unsigned i = 0, which = first; i < count; i++, which = !which) {
		unsigned bar = i ? 0 : COLUMN_BAR;

		layout_human(layout, FIGURE_SHARE, which, words[which][1], words[which][0],
			     CELL_PERCENT, COLUMN_SHARE | bar, 0);
		layout_human(layout, FIGURE_AMOUNT, which, words[which][2], words[which][0], amount,
			     COLUMN_AMOUNT | COLUMN_SCREEN, 0);
	}
	layout_human(layout, FIGURE_AMOUNT, first, "amount",
		     amount == CELL_DURATION ? "Time" : "Count", amount, COLUMN_TEXT, 0);
	if (layout->is_outline)
		return;
	if (!layout_shows_waits(layout))
		layout_human(layout, FIGURE_SAMPLES, SELF, "samples", "Samples", CELL_COUNT,
			     COLUMN_TEXT, 0);
	for (unsigned i = 0; i < layout->ratios.count; i++)
		layout_human(layout, FIGURE_RATIO, i, layout_ratio_name(layout, i, "ipc", "_pki"),
			     layout_ratio_name(layout, i, "IPC", "/ki"), CELL_NUMBER, 0,
			     i ? 1 + i : 0);
	for (unsigned i = 0; i < tree->member_names.count; i++) {
		const char *name = tree->member_names.at[i];
		unsigned spare = 2 + (unsigned)layout->ratios.count + i;

		layout_human(layout, FIGURE_MEMBER_SHARE, i, name, name, CELL_PERCENT, COLUMN_SHARE,
			     spare);
		layout_human(layout, FIGURE_MEMBER, i, name, name, CELL_COUNT,
			     COLUMN_AMOUNT | COLUMN_SCREEN, spare);
	}
	if (layout_shows_waits(layout))
		layout_human(layout, FIGURE_MAIN_WAIT, 0, "wait", "Wait", CELL_TEXT, 0, 2);
	if (tree->extras.trends)
		layout_human(layout, FIGURE_TREND, 0, "trend", "Trend", CELL_TREND, 0, 20);
}

static enum cell_type layout_change_type(const struct layout *layout)
{
	return layout_weighs_time(layout) ? CELL_DURATION_CHANGE : CELL_NUMBER;
}

static void layout_add_changes(struct layout *layout)
{
	enum cell_type amount = layout_weighs_time(layout) ? CELL_DURATION : CELL_COUNT;

	layout_human(layout, FIGURE_CHANGE, 0, "change", "Change", layout_change_type(layout), 0,
		     0);
	layout_human(layout, FIGURE_CHANGE_PERCENT, 0, "change_percent", "By", CELL_CHANGE, 0, 2);
	layout_human(layout, FIGURE_SIDE_WEIGHT, SIDE_BASELINE, "old_weight", "Old", amount, 0, 4);
	layout_human(layout, FIGURE_SIDE_WEIGHT, SIDE_NOW, "new_weight", "New", amount, 0, 3);
	layout_human(layout, FIGURE_SIDE_SHARE, SIDE_NOW, "new_percent", "Share", CELL_PERCENT, 0,
		     5);
	layout_human(layout, FIGURE_CHANGE_POINTS, 0, "change_points", "Shift", CELL_CHANGE, 0, 1);
	if (layout_shows_calls(layout))
		layout_human(layout, FIGURE_CALLS_PERCENT, 0, "total_change_percent", "Total",
			     CELL_CHANGE, 0, 2);
	layout_human(layout, FIGURE_VERDICT, 0, "verdict", "Verdict", CELL_TEXT, 0, 0);
}

static void layout_add_change_data(struct layout *layout)
{
	layout_data(layout, FIGURE_SIDE_SAMPLES, SIDE_BASELINE, "old_samples", CELL_COUNT);
	layout_data(layout, FIGURE_SIDE_SAMPLES, SIDE_NOW, "new_samples", CELL_COUNT);
	layout_data(layout, FIGURE_SIDE_SHARE, SIDE_BASELINE, "old_percent", CELL_PERCENT);
	layout_data(layout, FIGURE_SIDE_SHARE, SIDE_NOW, "new_percent", CELL_PERCENT);
	layout_data(layout, FIGURE_CHANGE_POINTS, 0, "change_points", CELL_CHANGE);
	layout_data(layout, FIGURE_SIDE_WEIGHT, SIDE_BASELINE, "old_weight", CELL_COUNT);
	layout_data(layout, FIGURE_SIDE_WEIGHT, SIDE_NOW, "new_weight", CELL_COUNT);
	layout_data(layout, FIGURE_CHANGE, 0, "change_weight", CELL_DURATION_CHANGE);
	layout_data(layout, FIGURE_CHANGE_PERCENT, 0, "change_percent", CELL_CHANGE);
	layout_data(layout, FIGURE_VERDICT, 0, "verdict", CELL_TEXT);
	if (layout_shows_calls(layout))
		layout_data(layout, FIGURE_CALLS_PERCENT, 0, "total_change_percent", CELL_CHANGE);
}

static void layout_add_share_data(struct layout *layout)
{
	const struct tree *tree = layout->tree;

	layout_data(layout, FIGURE_SAMPLES, SELF, "self_samples", CELL_COUNT);
	layout_data(layout, FIGURE_SAMPLES, TOTAL, "total_samples", CELL_COUNT);
	layout_data(layout, FIGURE_WEIGHT_SHARE, SELF, "self_percent", CELL_PERCENT);
	layout_data(layout, FIGURE_WEIGHT_SHARE, TOTAL, "total_percent", CELL_PERCENT);
	layout_data(layout, FIGURE_WEIGHT, SELF, "self_weight", CELL_COUNT);
	layout_data(layout, FIGURE_WEIGHT, TOTAL, "total_weight", CELL_COUNT);
	for (unsigned i = 0; i < tree->member_names.count; i++)
		layout_data(layout, FIGURE_MEMBER, i, tree->member_names.at[i], CELL_COUNT);
	if (!layout_shows_waits(layout))
		return;
	for (enum wait_kind wait = WAIT_UNKNOWN; wait <= WAIT_CPU; wait++)
		layout_data(layout, FIGURE_WAIT, wait,
			    sheet_printf(layout->sheet, "%s_ns", key_wait_name(wait)), CELL_COUNT);
	layout_data(layout, FIGURE_IDLE, 0, "idle_ns", CELL_COUNT);
}

static void layout_late_data(struct layout *layout, enum figure figure, unsigned index,
			     const char *key, enum cell_type type)
{
	layout_add(layout, figure, index,
		   (struct sheet_column){
			   .key = key, .type = type, .flags = COLUMN_DATA | COLUMN_AFTER_DEPTH });
}

/* Scripts count columns, so those that version 1.0 lacks come after all the others. */
static void layout_add_late_data(struct layout *layout)
{
	for (enum wait_kind wait = WAIT_CPU + 1; layout_shows_waits(layout) && wait < WAIT_COUNT;
	     wait++)
		layout_late_data(layout, FIGURE_WAIT, wait,
				 sheet_printf(layout->sheet, "%s_ns", key_wait_name(wait)),
				 CELL_COUNT);
	for (unsigned i = 0; i < layout->ratios.count; i++)
		layout_late_data(layout, FIGURE_RATIO, i,
				 layout_ratio_name(layout, i, "ipc", "_pki"), CELL_NUMBER);
	if (layout->tree->type->ranking == RANK_BY_WAITER) {
		layout_late_data(layout, FIGURE_SHARE, SELF, "active_self_percent", CELL_PERCENT);
		layout_late_data(layout, FIGURE_SHARE, TOTAL, "active_total_percent", CELL_PERCENT);
	}
}

void layout_init(struct layout *layout, const struct tree *tree, bool is_outline)
{
	*layout = (struct layout){ .sheet = sheet_create(NULL, 0),
				   .tree = tree,
				   .is_outline = is_outline,
				   .ratios = ratios_find(tree) };
	for (size_t i = tree->groups.count > 1; i < tree->groups.count; i++)
		amount_add(&layout->wholes[tree->groups.at[i].event],
			   tree->nodes.at[tree->groups.at[i].node].total[SIDE_NOW]);
	vec_for_each(label, &tree->labels)
		for (size_t i = 0; i < tree->member_names.count; i++)
			layout->member_wholes[i] += label->members[i];

	(tree->has_baseline ? layout_add_changes : layout_add_shares)(layout);
	layout_add_names(layout);
	for (size_t i = 0; i < tree->by.count; i++)
		layout_data(layout, FIGURE_KEY, tree->by.at[i], key_name(tree->by.at[i]),
			    layout_key_type(tree->by.at[i]));
	(tree->has_baseline ? layout_add_change_data : layout_add_share_data)(layout);
	if (layout_adds_module(layout))
		layout_data(layout, FIGURE_MODULE, 0, "module", CELL_TEXT);
	if (!tree->has_baseline)
		layout_add_late_data(layout);
	layout->sheet->sorted_by = 0;
	layout->sheet->empty = tree->empty;
}

struct sheet *layout_finish(struct layout *layout)
{
	vec_free(&layout->figures);
	return layout->sheet;
}

static struct cell layout_key_cell(struct layout *layout, const struct tree_label *label,
				   enum key key, enum cell_type type)
{
	if (key_is_of_frame(key) && label->role == LABEL_GROUP)
		return (struct cell){ 0 };
	if (key == KEY_FUNCTION || (key_is_of_frame(key) && label->site.kind == SITE_NONE))
		return cell_text(layout->sheet, label->site.function);
	if (key_is_of_frame(key)) {
		AUTO_FREE char *text = key_site_text(key, &label->site);

		return cell_text(layout->sheet, text);
	}

	const char *text = layout->tree->groups.at[label->group].values[key - KEY_PROCESS].text;

	if (!*text)
		return (struct cell){ .text = key == KEY_VM ? "[host]" : "[none]" };
	return type == CELL_ID ? cell_count(strtoull(text, NULL, 10))
			       : cell_text(layout->sheet, text);
}

/* The kind that took longest, and the next if that took a fifth of the time: "sleep+lock". */
static struct cell layout_main_wait(struct layout *layout, const struct tree_label *label)
{
	enum wait_kind first = WAIT_NONE, second = WAIT_NONE;
	const uint64_t *waits = label->waits;

	for (enum wait_kind wait = WAIT_UNKNOWN; wait < WAIT_COUNT; wait++) {
		if (waits[wait] > waits[first]) {
			second = first;
			first = wait;
		} else if (waits[wait] > waits[second]) {
			second = wait;
		}
	}
	if (!first)
		return (struct cell){ 0 };
	if (!second || waits[second] < label->self[SIDE_NOW].weight / 5)
		return cell_text(layout->sheet, key_wait_name(first));
	return (struct cell){ .text = sheet_printf(layout->sheet, "%s+%s", key_wait_name(first),
						   key_wait_name(second)),
			      .set = true };
}

static bool amount_is_all_idle(struct amount amount)
{
	return amount.idle && !amount_active(amount);
}

static struct cell layout_share(struct amount amount, struct amount whole)
{
	return amount_is_all_idle(amount)
		       ? (struct cell){ .text = "idle" }
		       : cell_percent(amount_active(amount), amount_active(whole));
}

static struct cell layout_amount(const struct layout *layout, struct amount amount)
{
	if (layout_weighs_time(layout) || !layout_shows_time(layout))
		return cell_count(amount_is_all_idle(amount) ? amount.idle : amount_active(amount));
	return (struct cell){ .count = (uint64_t)MIN(
				      (double)amount.weight * layout->tree->cycle_time + 0.5, 1e19),
			      .set = true,
			      .estimate = amount.weight != 0 };
}

static const char *layout_verdict(const struct entry *entry)
{
	if (entry->change.is_real)
		return entry->change.after > entry->change.before ? "slower" : "faster";
	if (entry->calls.is_real)
		return entry->calls.after > entry->calls.before ? "slower calls" : "faster calls";
	return "noise";
}

static struct cell layout_change_percent(const struct layout *layout, const struct change *change)
{
	return change->before > 0 ? cell_number(change_percent(layout->tree, change))
				  : (struct cell){ .text = change->after > 0 ? "new" : "" };
}

static struct cell layout_change_cell(const struct layout *layout, const struct entry *entry,
				      struct figure_use use)
{
	const struct amount *amounts = entry->amounts[layout->is_outline ? TOTAL : SELF];
	const struct change *change = &entry->change;

	switch (use.figure) {
	case FIGURE_SIDE_SAMPLES:
		return cell_count(amounts[use.index].samples);
	case FIGURE_SIDE_SHARE:
		return cell_percent(amounts[use.index].weight,
				    layout->tree->nodes.at[0].total[use.index].weight);
	case FIGURE_SIDE_WEIGHT:
		if (use.index == SIDE_NOW || layout->tree->baseline_scale == 1)
			return cell_count(amounts[use.index].weight);
		return (struct cell){ .count = (uint64_t)MIN(change->before, 1e19),
				      .set = true,
				      .estimate = true };
	case FIGURE_CHANGE:
		return cell_number(change->after - change->before);
	case FIGURE_CHANGE_PERCENT:
		return layout_change_percent(layout, change);
	case FIGURE_CALLS_PERCENT:
		return layout_change_percent(layout, &entry->calls);
	case FIGURE_CHANGE_POINTS:
		return cell_number(change->points);
	default:
		return (struct cell){ .text = layout_verdict(entry), .set = true };
	}
}

static struct cell layout_cell(struct layout *layout, const struct entry *entry,
			       struct figure_use use, enum cell_type type)
{
	const struct tree_label *label = entry->label;
	const struct amount *whole = &layout->wholes[layout->tree->groups.at[label->group].event];

	switch (use.figure) {
	case FIGURE_KEY:
		return layout_key_cell(layout, label, use.index, type);
	case FIGURE_MEMBER_SHARE:
		return cell_percent(label->members[use.index], layout->member_wholes[use.index]);
	case FIGURE_MEMBER:
		return cell_count(label->members[use.index]);
	case FIGURE_RATIO:
		return ratios_cell(label, layout->ratios.at[use.index]);
	case FIGURE_WAIT:
		return cell_count(label->waits[use.index]);
	case FIGURE_SAMPLES:
		return cell_count(entry->amounts[use.index]->samples);
	case FIGURE_SHARE:
		return layout_share(*entry->amounts[use.index], *whole);
	case FIGURE_WEIGHT_SHARE:
		return cell_percent(entry->amounts[use.index]->weight, whole->weight);
	case FIGURE_AMOUNT:
		return layout_amount(layout, *entry->amounts[use.index]);
	case FIGURE_WEIGHT:
		return cell_count(entry->amounts[use.index]->weight);
	case FIGURE_NAME:
		return cell_text(layout->sheet, label->name);
	case FIGURE_MODULE:
		return cell_text(layout->sheet, label->site.module_name);
	case FIGURE_TREND:
		return cell_trend(layout->sheet, label->trend, TREND_STEPS, 0);
	case FIGURE_MAIN_WAIT:
		return layout_main_wait(layout, label);
	case FIGURE_IDLE:
		return cell_count(label->self[SIDE_NOW].idle);
	default:
		return layout_change_cell(layout, entry, use);
	}
}

void layout_mark(struct sheet *sheet, struct sheet_row *row, const struct tree *tree,
		 const struct tree_label *label)
{
	row->site_kind = label->site.kind;
	if (label->role == LABEL_IDLE)
		row->flags |= ROW_DIM | ROW_LAST;
	sheet_set_narrowing(sheet, row, tree_narrowing(tree, label));
	if (label->site.kind == SITE_NONE)
		return;
	row->module = arena_strdup(&sheet->arena, label->site.module);
	if (row->narrowing.kind == FILTER_FUNCTION)
		row->function = row->narrowing.value;
}

static struct sheet_row *layout_add_row(struct layout *layout, uint64_t id, uint32_t depth,
					struct entry entry, bool inlined)
{
	struct sheet *sheet = layout->sheet;
	struct sheet_row *row = sheet_add_row(sheet, id, depth);

	if (layout->tree->has_baseline) {
		entry.change = layout->is_outline ? change_of(layout->tree, entry.amounts[TOTAL])
						  : change_of_self(layout->tree, entry.label);
		if (layout_shows_calls(layout))
			entry.calls = change_of_calls(layout->tree, entry.label);
		row->flags |= entry.change.is_real || entry.calls.is_real ? 0 : ROW_DIM;
	}
	row->flags |= inlined ? ROW_INLINED : 0;
	layout_mark(sheet, row, layout->tree, entry.label);
	for (size_t i = 0; i < layout->figures.count; i++)
		row->cells[i] = layout_cell(layout, &entry, layout->figures.at[i],
					    sheet->columns.at[i].type);
	return row;
}

struct sheet_row *layout_add_label(struct layout *layout, const struct tree_label *label)
{
	return layout_add_row(
		layout, label->id, 0,
		(struct entry){ .label = label, .amounts = { label->self, label->total } },
		label->site.inlined);
}

struct sheet_row *layout_add_node(struct layout *layout, const struct tree_node *node)
{
	return layout_add_row(layout, node->id, node->depth - 1,
			      (struct entry){ .label = &layout->tree->labels.at[node->label],
					      .amounts = { node->self, node->total } },
			      node->inlined);
}

void layout_add_unsampled(struct layout *layout, const char *name, uint64_t time, uint64_t whole)
{
	struct sheet_row *row = sheet_add_row(layout->sheet, site_hash(name), 0);

	row->flags |= ROW_HUMAN;
	row->site_kind = SITE_KERNEL;
	for (size_t i = 0; i < layout->figures.count; i++) {
		enum figure figure = layout->figures.at[i].figure;
		struct cell *cell = &row->cells[i];

		if (layout->sheet->columns.at[i].flags & COLUMN_NAME)
			*cell = cell_text(layout->sheet, name);
		else if (figure == FIGURE_SHARE)
			*cell = cell_percent(time, whole);
		else if (figure == FIGURE_AMOUNT && layout_shows_time(layout))
			*cell = cell_count(time);
	}
}
