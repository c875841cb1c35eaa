// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/layout.h"

#include "query/tree/columns.h"
#include "query/tree/grow.h"

struct entry {
	const struct tree_label *label;
	const struct amount *amounts[2]; /* SELF and TOTAL, each by side */
	struct change change, calls;
};

void layout_init(struct layout *layout, const struct tree *tree, bool is_outline)
{
	*layout = (struct layout){ .sheet = sheet_create(NULL, 0),
				   .tree = tree,
				   .is_outline = is_outline,
				   .ratios = ratios_find(tree) };
	for (size_t i = tree->groups.count > 1; i < tree->groups.count; i++)
		if (!tree->nodes.at[tree->groups.at[i].node].parent)
			amount_add(&layout->wholes[tree->groups.at[i].event],
				   tree->nodes.at[tree->groups.at[i].node].total[SIDE_NOW]);
	vec_for_each(label, &tree->labels)
		for (size_t i = 0; i < tree->member_names.count; i++)
			layout->member_wholes[i] += label->members[i];

	columns_add(layout);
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
		return (struct cell){ .text = key_none_text(key) };
	return type == CELL_ID ? cell_count(strtoull(text, NULL, 10))
			       : cell_text(layout->sheet, text);
}

/* The kind that took longest, and the next if that took a fifth of the time: "sleep+lock". */
static struct cell layout_main_wait(struct layout *layout, const struct tree_label *label)
{
	enum wait_kind first = WAIT_NONE, second = WAIT_UNKNOWN;
	const uint64_t *waits = label->waits;

	for (enum wait_kind wait = WAIT_UNKNOWN; wait < WAIT_COUNT; wait++) {
		if (waits[wait] > waits[first]) {
			second = first;
			first = wait;
		} else if (waits[wait] > waits[second]) {
			second = wait;
		}
	}
	if (!waits[first])
		return (struct cell){ 0 };
	if (!waits[second] || waits[second] < label->self[SIDE_NOW].weight / 5)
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
	if (columns_weigh_time(layout) || !columns_show_time(layout))
		return cell_count(amount_is_all_idle(amount) ? amount.idle : amount_active(amount));
	return (struct cell){ .count = (uint64_t)MIN(
				      (double)amount.weight * layout->tree->cycle_time + 0.5, 1e19),
			      .set = true,
			      .estimate = amount.weight != 0 };
}

static const char *layout_verdict(const struct layout *layout, const struct entry *entry)
{
	static const char *const words[2][4] = {
		{ "faster", "slower", "faster calls", "slower calls" },
		{ "less", "more", "less in calls", "more in calls" },
	};
	const char *const *word = words[layout->tree->type->unit == UNIT_BYTES];

	if (entry->change.is_real)
		return word[entry->change.after > entry->change.before];
	if (entry->calls.is_real)
		return word[2 + (entry->calls.after > entry->calls.before)];
	if (layout->tree->type->unit == UNIT_BYTES && entry->change.after == entry->change.before &&
	    entry->calls.after == entry->calls.before)
		return "same";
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
		return (struct cell){ .text = layout_verdict(layout, entry), .set = true };
	}
}

static struct cell layout_cell(struct layout *layout, const struct entry *entry,
			       struct figure_use use, enum cell_type type)
{
	static const struct latency none;
	const struct tree_label *label = entry->label;
	const struct latency *latency = label->latency ?: &none;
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
	case FIGURE_COUNT:
		return (struct cell){ .count = latency->count, .set = latency->count != 0 };
	case FIGURE_MEDIAN:
		return latency->median;
	case FIGURE_P99:
		return latency->p99;
	case FIGURE_LONGEST:
		return latency->longest;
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
		if (columns_show_calls(layout))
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
		else if (figure == FIGURE_AMOUNT && columns_show_time(layout))
			*cell = cell_count(time);
	}
}
