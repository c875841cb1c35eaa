// SPDX-License-Identifier: GPL-2.0-or-later
/* A view as CSV. */
#include "report/formats.h"
#include "report/table.h"

bool csv_write(FILE *out, const struct report *report)
{
	struct sheet *sheet = report->view->build(&report->query);

	if (!sheet)
		return false;
	table_write_csv(out, sheet, report->limit, true);
	sheet_destroy(sheet);
	return true;
}
