// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/term/presses.h"

#include <curses.h>

enum {
	ESCAPE_DELAY_MS = 40,
	MOUSE_EVENTS_MAX = 8, /* that ncurses keeps */
	SEQUENCE_MAX = 32
};

void presses_enable(void)
{
	keypad(stdscr, true);
	nodelay(stdscr, true);
	if (!getenv("ESCDELAY"))
		set_escdelay(ESCAPE_DELAY_MS);
	mouseinterval(0);
	/* After a button that is not asked for, ncurses waits for more input, nodelay() or not. */
	mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON2_PRESSED | BUTTON2_RELEASED |
			  BUTTON3_PRESSED | BUTTON3_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED |
			  REPORT_MOUSE_POSITION,
		  NULL);
}

static int mouse_key(mmask_t state)
{
	if (state & BUTTON4_PRESSED)
		return PRESS_WHEEL_UP;
	if (state & BUTTON5_PRESSED)
		return PRESS_WHEEL_DOWN;
	if (state & BUTTON1_PRESSED)
		return PRESS_BUTTON;
	return state & BUTTON1_RELEASED ? PRESS_BUTTON_UP : 0;
}

/* ncurses 6.4 gives the newest event first, and 6.6 the oldest. The button's state tells which. */
static bool is_reversed(const struct presses *ahead, const MEVENT *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (events[i].bstate & (BUTTON1_PRESSED | BUTTON1_RELEASED))
			return ahead->button_is_down == !!(events[i].bstate & BUTTON1_PRESSED);
	return false;
}

/* One KEY_MOUSE stands for all the events that came together. */
static void add_mouse(struct presses *ahead)
{
	MEVENT events[MOUSE_EVENTS_MAX];
	size_t count = 0;

	while (count < ARRAY_SIZE(events) && getmouse(&events[count]) != ERR)
		count++;

	bool reversed = is_reversed(ahead, events, count);

	for (size_t i = 0; i < count; i++) {
		const MEVENT *event = &events[reversed ? count - 1 - i : i];
		struct press press = { mouse_key(event->bstate), event->x, event->y };

		if (press.key == PRESS_BUTTON || press.key == PRESS_BUTTON_UP)
			ahead->button_is_down = press.key == PRESS_BUTTON;
		if (press.key)
			vec_push(ahead, press);
	}
}

static int special_key(wint_t code)
{
	static const struct {
		wint_t code;
		int key;
	} keys[] = {
		{ KEY_UP, PRESS_UP },	      { KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },     { KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP }, { KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },     { KEY_FIND, PRESS_HOME },
		{ KEY_END, PRESS_END },	      { KEY_SELECT, PRESS_END },
		{ KEY_BTAB, PRESS_BACK_TAB }, { KEY_BACKSPACE, PRESS_BACKSPACE },
		{ KEY_ENTER, PRESS_ENTER },   { KEY_F(1), PRESS_F1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].code == code)
			return keys[i].key;
	return 0;
}

static int plain_key(wint_t code)
{
	if (code == '\b' || code == 0x7f)
		return PRESS_BACKSPACE;
	return code == '\r' ? PRESS_ENTER : (int)code;
}

/* The key that is `index` places ahead, or 0 if it has not come. */
static int peek(struct presses *ahead, size_t index)
{
	wint_t code;

	for (int kind; ahead->count <= index && (kind = get_wch(&code)) != ERR;) {
		int key = kind == KEY_CODE_YES ? special_key(code) : plain_key(code);

		if (key)
			vec_push(ahead, (struct press){ .key = key });
		else if (kind == KEY_CODE_YES && code == KEY_MOUSE)
			add_mouse(ahead);
	}
	return index < ahead->count ? ahead->at[index].key : 0;
}

/*
 * A key that terminfo does not list comes as its characters, each of which would be a command:
 * Ctrl-Left is Esc [ 1 ; 5 D. Gives the length of such a sequence, or 0.
 */
static size_t unknown_sequence(struct presses *ahead)
{
	size_t end = 2;

	if (peek(ahead, 0) != PRESS_ESCAPE || peek(ahead, 1) != '[')
		return 0;
	while (end < SEQUENCE_MAX && peek(ahead, end) >= '0' && peek(ahead, end) <= ';')
		end++;

	/* Without figures only a capital ends one, so that Esc and [ [ typed ahead still count. */
	int last = peek(ahead, end);

	return last >= 'A' && last <= (end > 2 ? '~' : 'Z') ? end + 1 : 0;
}

bool presses_next(struct presses *ahead, struct press *press)
{
	for (size_t length; (length = unknown_sequence(ahead));)
		vec_remove(ahead, 0, length);
	if (!ahead->count)
		return false;
	*press = ahead->at[0];
	vec_remove(ahead, 0, 1);
	return true;
}
