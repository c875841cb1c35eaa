// SPDX-License-Identifier: GPL-2.0-or-later
/* The dialogue that writes the selection as a report, and shows the command that would. */
#pragma once

#include "report/report.h"
#include "ui/widgets/typing.h"
#include "ui/frame/view.h"

/* Starts as `{ 0 }`. */
struct export
{
	struct report report;
	struct filter filter, baseline; /* as they were when the dialogue opened */
	struct typing path;
	bool replaces; /* the user has been told that the file exists */
	char *command;
	char *recording; /* that the command reads */
	bool has_file, has_baseline;
	const char *caveat; /* or NULL */
};

void export_deinit(struct export *export);
/* Opens the dialogue on what the view shows. */
void export_open(struct export *export, struct ui_state *ui, const struct ui_view *view,
		 const void *state);
void export_draw(const struct export *export, struct area area);
/* Whether the dialogue stays open. Adds a line to `written` for a file that it writes. */
bool export_press(struct export *export, struct ui_state *ui, int key, struct buffer *written);
