// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a time namespace's offset. */
#include "base/clock.h"

#include "base/file.h"

void clock_read_offset(pid_t pid, uint64_t *offset)
{
	/* The first line is: monotonic SECONDS NANOSECONDS. Only the seconds can be negative. */
	AUTO_FREE char *text = pid ? file_read_text("/proc/%d/timens_offsets", pid)
				   : file_read_text("/proc/self/timens_offsets");
	char *at = text ? strchr(text, ' ') : NULL;

	if (!at)
		return;
	*offset = (uint64_t)strtoll(at, &at, 10) * SEC;
	*offset += strtoull(at, NULL, 10);
}

void clock_init(void)
{
	clock_read_offset(0, &clock_offset);
}
