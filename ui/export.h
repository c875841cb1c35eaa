// SPDX-License-Identifier: GPL-2.0-or-later
/* Writing files from the screen: the selection as a report, or the profile as a recording. */
#pragma once

#include "report/report.h"
#include "ui/typing.h"
#include "ui/view.h"

/* Starts as `{ 0 }`. */
struct export
{
	struct report report;
	struct filter filter, baseline; /* as they were when the dialogue opened */
	struct typing path;
	bool replaces; /* the user has been told that the file exists */
	char *command;
	char *recording; /* the last one saved, or NULL */
	const char *caveat;
};

void export_deinit(struct export *export);
/* Opens the dialogue on what the view shows. */
void export_open(struct export *export, struct scene *scene, const struct ui_view *view,
		 const void *state);
void export_draw(const struct export *export, struct area area);
/* Whether the dialogue stays open. Adds a line to `written` for a file that it writes. */
bool export_press(struct export *export, struct scene *scene, int key, struct buffer *written);
/* Saves what is in memory, under a name that no file has. */
void export_recording(struct export *export, struct scene *scene, struct buffer *written);
