// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>

#include "base/text.h"
#include "capture/perfdata/header.h"
#include "support/fuzz.h"

/*
 * Stands in for open(), by the linker's --wrap. Only the seeds' own program is found: reading the
 * names of the C library and the kernel would take a hundred times as long as the rest of a run.
 */
int fuzz_open(const char *path, int flags) __asm__("__wrap_open");

int fuzz_open(const char *path, int flags)
{
	if (text_starts_with(path, "/proc/self/fd/") || text_ends_with(path, "/demo"))
		return openat(AT_FDCWD, path, flags);
	errno = ENOENT;
	return -1;
}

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
