// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What RAW_CALL and RAW_RETURN hold in `site`: an enum probe_site with these flags, or one of the
 * marks. `subject` is always the stack pointer as it was at the function's entry.
 */
#pragma once

#include "symbols/probe/sites.h"

enum {
	HIT_SITE_MASK = 0x0f,
	HIT_TAIL_CALLS = 1 << 4, /* the function may end by jumping into another */
	HIT_GOROUTINE = 1 << 5,	 /* it is Go's, and `caller` identifies the goroutine instead */

	/* A RAW_RETURN of no thread. */
	MARK_REMOVED = 1 << 6, /* the probes of this function are gone */
	MARK_LOST = 1 << 7,    /* both entries and returns were lost */
};
