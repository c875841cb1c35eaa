// SPDX-License-Identifier: GPL-2.0-or-later
#include "fuzz.h"

#include <sys/mman.h>

#include "base/file.h"
#include "pipeline/session.h"
#include "report/report.h"

static void fuzz_report(const struct profile *profile, size_t choice)
{
	struct filter filter = { 0 };
	struct report report = { .query = { .profile = profile, .filter = &filter } };
	size_t view_count = 1, format_count = 1;
	FILE *out = fopen("/dev/null", "we");
	struct error ignored;

	while (views[view_count].name)
		view_count++;
	while (formats[format_count].name)
		format_count++;
	report.view = &views[choice % view_count];
	report.format = &formats[choice / view_count % format_count];
	report_write(out, &report, &ignored);
	fclose(out);
}

void fuzz_open_and_report(const uint8_t *data, size_t size, bool (*accept)(const char *message))
{
	AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);
	AUTO_FREE char *path = mem_printf("/proc/self/fd/%d", fd);
	struct error err = { 0 };

	if (!file_write_all(fd, data, size))
		abort();

	struct session *session =
		session_open(path, &(struct replay_options){ .no_lines = true }, &err);

	if (session && session_wait(session, &err))
		fuzz_report(&session->profile, size);
	else if (!*err.message || !accept(err.message))
		abort();
	session_destroy(session);
}
