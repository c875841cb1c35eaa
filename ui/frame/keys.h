/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one table of keys. Dispatch, the footer, the help and the manual's list all come from it. */
#pragma once

#include "base/text.h"
#include "ui/term/terminal.h"

enum action {
	ACTION_NONE,
	ACTION_UP,
	ACTION_DOWN,
	ACTION_LEFT,
	ACTION_RIGHT,
	ACTION_PAGE_UP,
	ACTION_PAGE_DOWN,
	ACTION_FIRST,
	ACTION_LAST,
	ACTION_PREVIOUS_SPAN,
	ACTION_NEXT_SPAN,
	ACTION_CLICK,
	ACTION_RELEASE,
	ACTION_WHEEL_UP,
	ACTION_WHEEL_DOWN,

	ACTION_VIEW, /* the key says which */
	ACTION_NEXT_VIEW,
	ACTION_PREVIOUS_VIEW,
	ACTION_ANNOTATE,
	ACTION_LOG,
	ACTION_HELP,

	ACTION_ENTER,
	ACTION_BACK,
	ACTION_SEARCH,
	ACTION_NEXT,
	ACTION_FOCUS,
	ACTION_HIDE,
	ACTION_HIDE_MODULE,
	ACTION_EVENT,
	ACTION_FRAMES,
	ACTION_LIBRARIES,
	ACTION_MARK,
	ACTION_FIT,
	ACTION_WAKER,
	ACTION_TIME_CALLS,
	ACTION_SLOW_CALLS,
	ACTION_COMPARE_CALLS,

	ACTION_SORT,
	ACTION_REVERSE,
	ACTION_MODE,
	ACTION_UNITS,
	ACTION_INVERT,
	ACTION_RECURSION,
	ACTION_OPEN_ALL,
	ACTION_SWAP,
	ACTION_SYNTAX,
	ACTION_STACK,

	ACTION_PAUSE,
	ACTION_EARLIER,
	ACTION_LATER,
	ACTION_NARROW,
	ACTION_WIDEN,
	ACTION_WHOLE,
	ACTION_NOW,
	ACTION_PEAK,
	ACTION_BASELINE,
	ACTION_MEMORY,
	ACTION_MEMORY_PEAK,

	ACTION_SAVE,
	ACTION_EXPORT,
	ACTION_REDRAW,
	ACTION_SUSPEND,
	ACTION_QUIT,
	ACTIONS
};

/* Where a key works. */
enum scope {
	SCOPE_FUNCTIONS = 1 << 0,
	SCOPE_TREE = 1 << 1,
	SCOPE_FLAME = 1 << 2,
	SCOPE_SHEET = 1 << 3,	      /* a table that has one arrangement */
	SCOPE_GROUPED_SHEET = 1 << 4, /* and one that has several */
	SCOPE_FLAT_SHEET = 1 << 5,    /* one whose rows never open */
	SCOPE_ANNOTATION = 1 << 6,
	SCOPE_TEXT = 1 << 7, /* the help and the log */
	SCOPE_TIMELINE = 1 << 8,
	SCOPE_LATENCY = 1 << 9,
};

struct binding {
	const char *section; /* on the first binding under each heading of the help */
	enum action action;
	int keys[10];
	unsigned scope;
	const char *help;

	const char *hint;	/* in the footer, or NULL */
	const char *short_hint; /* in a narrow one, if it differs */
	const char *hint_keys;	/* if not the first key's name */
	unsigned spare;		/* in a narrow footer the highest goes first; 0 always stays */
};

/* Ends with ACTION_NONE. */
extern const struct binding bindings[];

struct input {
	enum action action;
	struct press press;
};

struct input keys_translate(struct press press, enum scope scope);
struct short_text keys_name(int key);
/* All of its keys: "Up k". */
struct short_text keys_list(const struct binding *binding);
