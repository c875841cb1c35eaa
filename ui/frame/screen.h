// SPDX-License-Identifier: GPL-2.0-or-later
/* The whole screen: the header, one view, the footer, and whatever is being asked. */
#pragma once

#include "ui/frame/export.h"
#include "ui/frame/header.h"
#include "ui/frame/saving.h"
#include "ui/ui.h"
#include "ui/frame/view.h"

struct shown {
	const struct ui_view *view;
	void *state;
};

enum asking {
	ASKING_NOTHING,
	ASKING_SEARCH,
	ASKING_EXPORT,
	ASKING_QUIT,
};

struct screen {
	struct terminal *terminal;
	struct ui_state ui;
	struct header header;
	struct shown tabs[VIEW_TABS];
	size_t tab;
	struct shown over, under; /* what covers the tab, and what the help covers in turn */

	enum asking asking;
	struct typing search;
	struct export export;
	struct saving saving;
	struct buffer written; /* lines for the scrollback, about the files that were written */
	bool prepared, done;

	/* Long work. */
	const char *work; /* what the footer calls it, or NULL */
	double work_done; /* from 0 to 1 */
	bool routine;	  /* the update is not one that the user waits for */
	bool interrupted; /* a key came first, and the update is still to be finished */
	bool cancelled;	  /* the user gave it up, so the view has nothing right to show */
	uint64_t work_began, work_shown, update_cost; /* in this thread's CPU time */
	uint64_t update_time;			      /* on the clock */
};

void screen_init(struct screen *screen, struct terminal *terminal, struct session *session,
		 const struct ui_options *options);
void screen_deinit(struct screen *screen);

/* The profile has changed, and the next update should show it. */
void screen_refresh(struct screen *screen);
/* Brings what is stale up to date. Gives way to a key, and then sets `interrupted`. */
void screen_update(struct screen *screen);
/* Uses idle time on a finished profile to make other views open faster. Gives way to a key. */
void screen_prepare(struct screen *screen);
/* Lays the screen out, as the next key needs it, but sends nothing. */
void screen_compose(struct screen *screen);
void screen_draw(struct screen *screen);
/* Starts long work that the UI's queries report on; NULL ends it. */
void screen_work(struct screen *screen, const char *work);

struct shown *screen_shown(struct screen *screen);
void screen_show_tab(struct screen *screen, size_t tab);
/* Opens a view over the tab, or closes it if it is open. */
void screen_cover(struct screen *screen, const struct ui_view *view);
/* False if nothing covers the tab. */
bool screen_uncover(struct screen *screen);

/* In actions.c. */
void screen_press(struct screen *screen, struct press press);
