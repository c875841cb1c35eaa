/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ui/frame/keys.h"

#include <stdio.h>
#include <string.h>

enum {
	STACKS = SCOPE_TREE | SCOPE_FLAME,
	CODE = SCOPE_FUNCTIONS | STACKS,
	OUTLINES = SCOPE_TREE | SCOPE_SHEET | SCOPE_GROUPED_SHEET | SCOPE_LATENCY,
	SHEETS = SCOPE_SHEET | SCOPE_GROUPED_SHEET | SCOPE_FLAT_SHEET,
	TABLES = SCOPE_FUNCTIONS | SCOPE_TREE | SHEETS | SCOPE_LATENCY,
	MOMENTS = SCOPE_TIMELINE | SCOPE_LATENCY,
	TABS = CODE | SHEETS | MOMENTS,
	PROFILE = TABS | SCOPE_ANNOTATION,
	ANYWHERE = PROFILE | SCOPE_TEXT,
};

#define CONTROL PRESS_CONTROL
#define KEY(action_, scope_, help_, ...) \
	.action = ACTION_##action_, .scope = (scope_), .help = (help_), .keys = { __VA_ARGS__ }

/* clang-format off */
const struct binding bindings[] = {
	{ .section = "Select",
	  KEY(ENTER, SCOPE_FUNCTIONS | SCOPE_TREE, "zoom: keep only stacks that contain this row", PRESS_ENTER),
	  .hint = "zoom" },
	{ KEY(ENTER, SCOPE_FLAME, "zoom: give this frame the whole width", PRESS_ENTER),
	  .hint = "zoom" },
	{ KEY(ENTER, SHEETS, "filter every view to this row", PRESS_ENTER), .hint = "narrow" },
	{ KEY(ENTER, SCOPE_TIMELINE, "filter every view to this row", PRESS_ENTER),
	  .hint = "narrow", .spare = 2 },
	{ KEY(ENTER, SCOPE_LATENCY, "show this call or wait on the timeline", PRESS_ENTER),
	  .hint = "show" },
	{ KEY(ENTER, SCOPE_ANNOTATION, "follow this call or jump", PRESS_ENTER), .hint = "follow" },
	{ KEY(BACK, TABS, "step back; cancel long work", PRESS_ESCAPE, PRESS_BACKSPACE) },
	{ KEY(BACK, SCOPE_ANNOTATION | SCOPE_TEXT, "go back", PRESS_ESCAPE, PRESS_BACKSPACE),
	  .hint = "back" },
	{ KEY(MARK, SCOPE_TIMELINE, "start or end a selection of time", 'v'), .hint = "select" },
	{ KEY(FIT, SCOPE_TIMELINE, "zoom to this wait, call, task or sample", 'z'),
	  .hint = "fit", .spare = 3 },
	{ KEY(WAKER, MOMENTS, "follow this wait to the thread that ended it", 'W'), .hint = "waker" },
	{ KEY(ANNOTATE, CODE | MOMENTS, "annotate: show its source and assembly", 'a'),
	  .hint = "annotate" },
	{ KEY(SEARCH, TABLES | SCOPE_TIMELINE, "filter the rows by text or regex", '/'), .hint = "filter" },
	{ KEY(SEARCH, SCOPE_FLAME, "search the frames by text or regex", '/'), .hint = "search" },
	{ KEY(NEXT, SCOPE_FLAME, "go to the next match", 'N'), .hint = "next match", .spare = 7 },
	{ KEY(NEXT, SCOPE_ANNOTATION, "go to the next hottest place", 'N'), .hint = "next hot" },
	{ KEY(FOCUS, CODE | MOMENTS, "focus every view on this function", 'f') },
	{ KEY(HIDE, CODE | SCOPE_TIMELINE, "hide this function: its caller gets its time", 'd'),
	  .hint = "hide", .spare = 8 },
	{ KEY(HIDE_MODULE, CODE | SCOPE_TIMELINE, "hide this function's whole module", 'D') },
	{ KEY(LIBRARIES, TABS, "fold library code into its callers", 'L'),
	  .hint = "my code", .spare = 3 },
	{ KEY(FRAMES, TABS, "show mixed, runtime, native or all frames", 'F'),
	  .hint = "frames", .spare = 2 },
	{ KEY(EVENT, PROFILE, "switch to the next sampled event", 'e'),
	  .hint = "event", .spare = 1 },

	{ .section = "Timed calls",
	  KEY(TIME_CALLS, CODE | MOMENTS, "start or stop timing this function's calls", 'T'),
	  .hint = "time calls", .spare = 2 },
	{ KEY(SLOW_CALLS, CODE | MOMENTS, "keep only what ran in its slowest 1%", 'c'),
	  .hint = "slow calls", .short_hint = "slow", .spare = 1 },
	{ KEY(COMPARE_CALLS, CODE | MOMENTS, "compare those slow calls with the rest", 'C'),
	  .hint = "slow vs fast", .short_hint = "compare", .spare = 1 },

	{ .section = "Arrange",
	  KEY(SORT, TABLES, "sort by the next column", 's'), .hint = "sort", .spare = 4 },
	{ KEY(REVERSE, TABLES, "reverse the order", 'S') },
	{ KEY(MODE, SCOPE_FUNCTIONS, "group by function, module, file or line", 'm'),
	  .hint = "group", .spare = 3 },
	{ KEY(MODE, SCOPE_GROUPED_SHEET, "group the rows another way", 'm'),
	  .hint = "group", .spare = 1 },
	{ KEY(MODE, SCOPE_TIMELINE, "rows for threads, processes or names", 'm'),
	  .hint = "group", .spare = 1 },
	{ KEY(MODE, SCOPE_LATENCY, "show the next list", 'm'),
	  .hint = "next list" },
	{ KEY(STACK, MOMENTS, "show whole stacks, a frame on each line", 'i'),
	  .hint = "stack", .spare = 2 },
	{ KEY(MODE, SCOPE_ANNOTATION, "show source, assembly or both", 'm'),
	  .hint = "source/assembly", .short_hint = "mode" },
	{ KEY(SYNTAX, SCOPE_ANNOTATION, "switch between AT&T and Intel syntax", 'i'),
	  .hint = "syntax", .spare = 1 },
	{ KEY(UNITS, SCOPE_FUNCTIONS | SCOPE_TREE, "show amounts in place of shares", 'u'),
	  .hint = "seconds", .spare = 6 },
	{ KEY(INVERT, STACKS, "invert: top-down or bottom-up", 'i'), .hint = "invert", .spare = 1 },
	{ KEY(RECURSION, STACKS, "fold or unfold recursion", 'r'),
	  .hint = "recursion", .spare = 3 },
	{ KEY(OPEN_ALL, OUTLINES, "open or close all below this row", '*') },
	{ KEY(SWAP, SCOPE_FLAME, "size frames by the baseline or the window", 's'),
	  .hint = "swap sizes", .spare = 2 },

	{ .section = "Time",
	  KEY(PAUSE, PROFILE, "pause while capture goes on; play a replay", ' '), .hint = "pause" },
	{ KEY(EARLIER, PROFILE, "move the window earlier", '['),
	  .hint = "move in time", .short_hint = "time", .hint_keys = "[ ]" },
	{ KEY(LATER, PROFILE, "move the window later", ']') },
	{ KEY(NARROW, PROFILE, "narrow the window", '+', '='),
	  .hint = "window", .hint_keys = "+ -", .spare = 2 },
	{ KEY(WIDEN, PROFILE, "widen the window", '-', '_') },
	{ KEY(WHOLE, PROFILE, "show the whole run, or the last 10 s", 't') },
	{ KEY(NOW, PROFILE, "return to now", 'n'), .hint = "now", .spare = 1 },
	{ KEY(PEAK, CODE, "go to when this function was hottest", 'p'),
	  .hint = "peak", .spare = 9 },
	{ KEY(BASELINE, CODE, "compare other windows with this one", 'b'),
	  .hint = "baseline", .spare = 5 },
	{ KEY(MEMORY, PROFILE, "show memory or activity in the strip", 'M'),
	  .hint = "memory", .spare = 7 },
	{ KEY(MEMORY_PEAK, PROFILE, "end the window where memory peaked", 'P'),
	  .hint = "memory peak", .short_hint = "peak", .spare = 1 },

	{ .section = "Move",
	  KEY(UP, ANYWHERE, "up", PRESS_UP, 'k') },
	{ KEY(DOWN, PROFILE, "down", PRESS_DOWN, 'j') },
	{ KEY(DOWN, SCOPE_TEXT, "down", PRESS_DOWN, 'j'), .hint = "scroll", .hint_keys = "↑ ↓" },
	{ KEY(LEFT, SCOPE_FUNCTIONS, "to the callers, and back", PRESS_LEFT, 'h') },
	{ KEY(RIGHT, SCOPE_FUNCTIONS, "to the callees, and back", PRESS_RIGHT, 'l') },
	{ KEY(LEFT, OUTLINES, "close this row, or go to its parent", PRESS_LEFT, 'h'),
	  .hint = "fold", .hint_keys = "← →", .spare = 1 },
	{ KEY(RIGHT, OUTLINES, "open this row", PRESS_RIGHT, 'l') },
	{ KEY(LEFT, SCOPE_FLAME | SCOPE_ANNOTATION, "left", PRESS_LEFT, 'h') },
	{ KEY(RIGHT, SCOPE_FLAME | SCOPE_ANNOTATION, "right", PRESS_RIGHT, 'l') },
	{ KEY(LEFT, SCOPE_TIMELINE, "the cursor earlier", PRESS_LEFT, 'h'),
	  .hint = "cursor", .hint_keys = "← →", .spare = 1 },
	{ KEY(RIGHT, SCOPE_TIMELINE, "the cursor later", PRESS_RIGHT, 'l') },
	{ KEY(PREVIOUS_SPAN, SCOPE_TIMELINE, "to the previous change in this row", ',', '<'),
	  .hint = "jump", .hint_keys = ", .", .spare = 2 },
	{ KEY(NEXT_SPAN, SCOPE_TIMELINE, "to the next change in this row", '.', '>') },
	{ KEY(PAGE_UP, ANYWHERE, "a page up", PRESS_PAGE_UP, CONTROL('b'), CONTROL('u')) },
	{ KEY(PAGE_DOWN, ANYWHERE, "a page down", PRESS_PAGE_DOWN, CONTROL('f'), CONTROL('d')) },
	{ KEY(FIRST, ANYWHERE, "to the top", PRESS_HOME, 'g') },
	{ KEY(LAST, ANYWHERE, "to the bottom", PRESS_END, 'G') },

	{ .section = "Mouse",
	  KEY(CLICK, ANYWHERE, "select; twice: Enter; on a title: sort", PRESS_BUTTON) },
	{ KEY(RELEASE, SCOPE_TIMELINE, "along a row: select; along the axis: pan", PRESS_BUTTON_UP) },
	{ KEY(RELEASE, PROFILE, "along the strip: select that time", PRESS_BUTTON_UP) },
	{ KEY(WHEEL_UP, ANYWHERE, "scroll up; on a strip or timeline, narrow", PRESS_WHEEL_UP) },
	{ KEY(WHEEL_DOWN, ANYWHERE, "scroll down; on a strip or timeline, widen", PRESS_WHEEL_DOWN) },

	{ .section = "Anywhere",
	  KEY(VIEW, ANYWHERE, "go to that view", '1', '2', '3', '4', '5', '6', '7', '8', '9', '0') },
	{ KEY(NEXT_VIEW, ANYWHERE, "the next view", '\t') },
	{ KEY(PREVIOUS_VIEW, ANYWHERE, "the previous view", PRESS_BACK_TAB) },
	{ KEY(LOG, ANYWHERE, "show the command's output", 'o'), .hint = "output", .spare = 3 },
	{ KEY(EXPORT, TABS, "export this view, and show its command", 'x'),
	  .hint = "export", .spare = 5 },
	{ KEY(SAVE, PROFILE, "save what is in memory as a recording", 'w'), .hint = "save" },
	{ KEY(HELP, ANYWHERE, "help", '?', PRESS_F1), .hint = "help" },
	{ KEY(REDRAW, ANYWHERE, "redraw", CONTROL('l')) },
	{ KEY(SUSPEND, ANYWHERE, "suspend", CONTROL('z')) },
	{ KEY(QUIT, ANYWHERE, "quit, asking first if a command still runs", 'q', CONTROL('c')),
	  .hint = "quit" },
	{ 0 },
};
/* clang-format on */

struct input keys_translate(struct press press, enum scope scope)
{
	for (const struct binding *binding = bindings; binding->action; binding++)
		for (size_t i = 0; i < ARRAY_SIZE(binding->keys); i++)
			if (binding->scope & scope && binding->keys[i] == press.key)
				return (struct input){ binding->action, press };
	return (struct input){ ACTION_NONE, press };
}

struct short_text keys_name(int key)
{
	static const struct {
		int key;
		struct short_text name;
	} names[] = {
		{ PRESS_ENTER, { "Enter" } },
		{ PRESS_ESCAPE, { "Esc" } },
		{ PRESS_BACKSPACE, { "Backspace" } },
		{ ' ', { "Space" } },
		{ '\t', { "Tab" } },
		{ PRESS_BACK_TAB, { "Shift-Tab" } },
		{ PRESS_UP, { "Up" } },
		{ PRESS_DOWN, { "Down" } },
		{ PRESS_LEFT, { "Left" } },
		{ PRESS_RIGHT, { "Right" } },
		{ PRESS_PAGE_UP, { "PgUp" } },
		{ PRESS_PAGE_DOWN, { "PgDn" } },
		{ PRESS_HOME, { "Home" } },
		{ PRESS_END, { "End" } },
		{ PRESS_F1, { "F1" } },
		{ PRESS_BUTTON, { "Click" } },
		{ PRESS_BUTTON_UP, { "Drag" } },
		{ PRESS_WHEEL_UP, { "Wheel up" } },
		{ PRESS_WHEEL_DOWN, { "Wheel down" } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].key == key)
			return names[i].name;
	if (key < ' ')
		return (struct short_text){ { '^', (char)(key + '@') } };
	return (struct short_text){ { (char)key } };
}

struct short_text keys_list(const struct binding *binding)
{
	struct short_text list = keys_name(binding->keys[0]);

	if (binding->action == ACTION_VIEW)
		return (struct short_text){ "1 to 9, 0" };
	for (size_t i = 1; i < ARRAY_SIZE(binding->keys) && binding->keys[i]; i++) {
		size_t used = strlen(list.text);

		snprintf(list.text + used, sizeof(list.text) - used, " %.15s",
			 keys_name(binding->keys[i]).text);
	}
	return list;
}
