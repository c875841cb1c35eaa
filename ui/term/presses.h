/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keys and the mouse, one press at a time and in their order. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

/* A key is a character, or one of these. */
enum {
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 27,
	PRESS_UP = 0x110000,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK_TAB,
	PRESS_BACKSPACE,
	PRESS_F1,
	PRESS_BUTTON,
	PRESS_BUTTON_UP,
	PRESS_WHEEL_UP,
	PRESS_WHEEL_DOWN,
	PRESS_RESIZE, /* also when the program comes back to the foreground */
	PRESS_HANGUP, /* a signal to end, or the terminal has gone */
};

#define PRESS_CONTROL(letter) ((letter)&0x1f)

struct press {
	int key;
	int x, y; /* of the mouse */
};

/* Those that were read ahead. Starts as `{ 0 }`, and vec_free() frees it. */
struct presses {
	struct press *at;
	size_t count, capacity;
	bool button_is_down; /* after the last of them */
};

/* Needs an open terminal. */
void presses_enable(void);
/* Never blocks: false when nothing is left. */
bool presses_next(struct presses *ahead, struct press *press);
