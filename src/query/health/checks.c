// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/health/checks.h"

#include "query/site.h"

enum {
	CHECK_NAME,
	CHECK_MARK,
	CHECK_VALUE,
	CHECK_NUMBER,
	CHECK_UNIT,
	CHECK_SHARE,
	CHECK_WARNING,
	CHECK_DETAIL,
};

static const struct sheet_column columns[] = {
	[CHECK_NAME] = { "check", "Check", CELL_TEXT, COLUMN_NAME, 0 },
	[CHECK_MARK] = { "mark", "", CELL_TEXT, COLUMN_HUMAN, 0 },
	[CHECK_VALUE] = { "value", "Value", CELL_COUNT, COLUMN_HUMAN, 0 },
	[CHECK_NUMBER] = { "value", "", CELL_NUMBER, COLUMN_DATA, 0 },
	[CHECK_UNIT] = { "unit", "", CELL_TEXT, COLUMN_DATA, 0 },
	[CHECK_SHARE] = { "percent", "Share", CELL_PERCENT, 0, 0 },
	[CHECK_WARNING] = { "warning", "", CELL_COUNT, COLUMN_DATA, 0 },
	[CHECK_DETAIL] = { "detail", "Detail", CELL_TEXT, 0, 0 },
};

bool checks_init(struct checks *checks, const struct query *query)
{
	*checks = (struct checks){ .query = query };
	if (!summary_build(&checks->summary, query))
		return false;
	checks->sheet = sheet_create(columns, ARRAY_SIZE(columns));
	return true;
}

struct sheet *checks_finish(struct checks *checks)
{
	map_deinit(&checks->ids);
	return checks->sheet;
}

/* Values have many types, so people get each as text in a column of numbers. */
static void checks_set_value(struct sheet *sheet, struct sheet_row *row, const struct check *check)
{
	const char *unit = check->type == CELL_DURATION ? "ns"
			   : check->type == CELL_SIZE	? "bytes"
							: check->unit;
	struct short_text room;

	if (!check->value.set)
		return;
	row->cells[CHECK_VALUE].text =
		sheet_printf(sheet, "%s%s%s", cell_format(&check->value, check->type, &room),
			     check->unit ? " " : "", check->unit ? check->unit : "");
	row->cells[CHECK_NUMBER] =
		check->type == CELL_NUMBER ? check->value : cell_number((double)check->value.count);
	row->cells[CHECK_UNIT] = cell_text(sheet, unit);
}

struct sheet_row *checks_add(struct checks *checks, uint32_t depth, struct check check)
{
	struct sheet *sheet = checks->sheet;
	uint64_t id = map_mix(depth ? checks->above[depth - 1]->id : 0, site_hash(check.name));

	/* Two modules can have one file name. */
	while (map_get(&checks->ids, id))
		id++;
	map_put(&checks->ids, id, 1);

	struct sheet_row *row = checks->above[depth] = sheet_add_row(sheet, id, depth);

	row->cells[CHECK_NAME] = cell_text(sheet, check.name);
	row->cells[CHECK_MARK] = cell_text(sheet, check.warns ? "!" : NULL);
	row->cells[CHECK_SHARE] = check.share;
	row->cells[CHECK_WARNING] = cell_count(check.warns);
	row->cells[CHECK_DETAIL] = cell_text(sheet, check.detail);
	row->flags |= (check.warns ? ROW_WARNING : 0) | (depth ? 0 : ROW_OPEN);
	checks_set_value(sheet, row, &check);
	return row;
}
