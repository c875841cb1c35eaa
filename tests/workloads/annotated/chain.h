// SPDX-License-Identifier: GPL-2.0-or-later
/* Inlined code, in a header so that the file changes along the chain. */
#pragma once

volatile char *next_page(void);
void outer(int hot, int warm);

static inline __attribute__((always_inline)) void inner(void)
{
	*next_page() = 1; /* the hot line */
}
