// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/clock.h"

#include "base/file.h"

void clock_init(void)
{
	/* The first line is: monotonic SECONDS NANOSECONDS. Only the seconds can be negative. */
	AUTO_FREE char *text = file_read_text("/proc/self/timens_offsets");
	char *at = text ? strchr(text, ' ') : NULL;

	if (!at)
		return;
	clock_offset = (uint64_t)strtoll(at, &at, 10) * SEC;
	clock_offset += strtoull(at, NULL, 10);
}
