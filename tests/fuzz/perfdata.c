// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perfdata_header.h"
#include "support/fuzz.h"

/* Whatever a perf.data holds, the chunks that are made from it must be sound. */
static bool is_not_about_chunks(const char *message)
{
	return !strstr(message, "has an impossible") && !strstr(message, "rows are out of order") &&
	       !strstr(message, "a segment ");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (perfdata_header_is_at(cursor_over(data, size)))
		fuzz_open_and_report(data, size, is_not_about_chunks);
	return 0;
}
