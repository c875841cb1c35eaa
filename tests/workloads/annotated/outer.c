// SPDX-License-Identifier: GPL-2.0-or-later
#include "chain.h"

void outer(int hot, int warm)
{
	for (int i = 0; i < hot; i++)
		inner(); /* the inlined call */
	/* a line without code */
	for (int i = 0; i < warm; i++)
		*next_page() = 2; /* the warm line */
}

/* a line outside every function */
